const { groups } = data.sections.groups;

follow(["group"], () => {
  const group = Number(choice.group);
  const rows = [...groups.keys()].filter((row) => groups[row] === group).map(organismRecord);
  const columns = [{ key: "organism", label: "Organism", kind: "organism" }, ...ORGANISM_COLUMNS];
  drawTable(byId("group-members"), { name: "group_members", columns, page_size: 15, context: { Group: group } }, rows);
});
