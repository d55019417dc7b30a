from pathlib import Path

from sample_videos.generator.clips import CAMERAS, write_clip

for camera in CAMERAS:
    print(f"Rendering {camera.name}")
    write_clip(camera, Path(__file__).parents[1])
