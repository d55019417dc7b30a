document.body.classList.toggle("dated", HAS_DATES);
const maps = [...document.querySelectorAll("section.camera")].map(setUpCamera);
const counts = document.getElementById("counts");
setUpEvents(
  document.getElementById("events"),
  (choice) => maps.forEach((show) => show(REVIEW.objects.filter(choice.has))),
  (choice, view) => counts && showCounts(counts, choice, view),
);
