"""ByteTrack on the boxes of MOG2: `tracks_peer.py FRAMES.npy OUT.npy RATE LEARNING_RATE`.

This file runs in an environment that has the `trackers` package, so it imports nothing from the
project. It saves rows of frame, track, x, y, width and height.
"""

import sys

import cv2
import numpy as np
import supervision
from trackers import ByteTrackTracker

LEAST_AREA = 30


def main(frames: str, out: str, rate: str, learning_rate: str) -> None:
    # Dark animals on a grey floor would all be taken for shadows.
    subtractor = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    tracker = ByteTrackTracker(frame_rate=float(rate))
    footage, rows = np.load(frames), []
    for frame in footage[::-1]:  # a warm-up, because niidmsl sees the whole clip too
        subtractor.apply(frame)
    for number, frame in enumerate(footage):
        mask = cv2.medianBlur(subtractor.apply(frame, learningRate=float(learning_rate)), 5)
        regions = cv2.connectedComponentsWithStats(mask)[2][1:]
        boxes = regions[regions[:, cv2.CC_STAT_AREA] >= LEAST_AREA, :4].astype(float)
        corners = supervision.xywh_to_xyxy(boxes)
        found = tracker.update(supervision.Detections(corners, confidence=np.ones(len(boxes))))
        for track, box in zip(found.tracker_id, supervision.xyxy_to_xywh(found.xyxy), strict=True):
            if track >= 0:
                rows.append((number, track, *box))
    np.save(out, np.array(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
