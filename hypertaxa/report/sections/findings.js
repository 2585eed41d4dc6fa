byId("download-findings").onclick = () => {
  const sentences = all("#findings [data-finding]").map((node) => node.textContent);
  const lines = [document.querySelector("h1").textContent, ...sentences];
  saveFile("findings.txt", `${lines.join("\n\n")}\n`, "text/plain");
};
