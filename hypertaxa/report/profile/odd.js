const nearestOf = new Map(data.sections.odd.nearest);

byId("compare-odd")?.addEventListener("click", () => {
  choose({ a: choice.odd, b: nearestOf.get(choice.odd) }, { section: "compare" });
  showSection("compare");
});
