for (const viewer of document.querySelectorAll(".viewer")) {
  const slider = viewer.querySelector("input");
  const snapshots = [...viewer.querySelectorAll(".panes")];
  const plot = viewer.querySelector(".plot");

  const show = () => {
    const chosen = snapshots[slider.value];
    for (const snapshot of snapshots) snapshot.hidden = snapshot !== chosen;
    viewer.querySelector("output").textContent = chosen.dataset.label;
    slider.setAttribute("aria-valuetext", chosen.dataset.label);
    viewer.querySelector(".cursor").style.left = `${chosen.dataset.place}%`;
  };

  slider.addEventListener("input", show);
  plot.addEventListener("click", (click) => {
    const box = plot.getBoundingClientRect();
    const place = (100 * (click.clientX - box.left)) / box.width;
    const distances = snapshots.map((snapshot) => Math.abs(snapshot.dataset.place - place));
    slider.value = distances.indexOf(Math.min(...distances));
    show();
  });
  show();
}

const maps = [...document.querySelectorAll(".activity-map")].map(setUpMap);
if (REVIEW.events.length) {
  setUpEvents(document.getElementById("events"), (from, to) => maps.forEach((show) => show(from, to)));
}
