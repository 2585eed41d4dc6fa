// The genes that genes.py packed, and the modules that they make. A gene is its position in `genes.ids`, and a module
// its position in `genes.modules`. In a cohort without KOs, the "genes" are hyperedges.

const genes = (() => {
  const packed = data.sections.compare.genes;
  const { ids, names, modules, held } = packed;
  const places = new Map(Array.from(held, (row, place) => [row, place]));
  const numbers = new Map(ids.map((id, gene) => [id, gene]));
  const lineLength = Math.ceil(held.length / 8);
  const isSet = (bits, place, gene) => ((bits[gene * lineLength + (place >> 3)] >> (place & 7)) & 1) === 1;
  const isPredicted = (row, gene) => Boolean(packed.predicted) && isSet(packed.predicted, places.get(row), gene);
  const has = (row, gene) => isSet(packed.seenOrPredicted, places.get(row), gene) && !isPredicted(row, gene);

  // A step is a gene, or `parts` of which `every` one is needed, or any one. A comma binds more loosely than a plus.
  function parseStep(text) {
    const tokens = text.match(/[(),+]|[^(),+]+/g);
    const accept = (token) => tokens[0] === token && tokens.shift();
    const list = (separator, item) => {
      const parts = [item()];
      while (accept(separator)) parts.push(item());
      return parts.length > 1 ? { every: separator === "+", parts } : parts[0];
    };
    const alternatives = () => list(",", () => list("+", item));
    const item = () => {
      if (!accept("(")) return numbers.get(tokens.shift());
      const inner = alternatives();
      accept(")");
      return inner;
    };
    return alternatives();
  }

  const steps = modules.steps.map((definition) => definition.split(" ").map(parseStep));
  const genesIn = (step) => (step.parts ? step.parts.flatMap(genesIn) : [step]);
  const kosOf = (module) => [...new Set(steps[module].flatMap(genesIn))];
  const stepsSeen = (row, module) => steps[module].filter((step) => isMet(step, (gene) => has(row, gene))).length;

  function isMet(step, holds) {
    if (!step.parts) return holds(step);
    return step.parts[step.every ? "every" : "some"]((part) => isMet(part, holds));
  }

  // The genes that would help with a step: neither they, nor any part of it around them, is there.
  function wanting(step, holds) {
    if (isMet(step, holds)) return [];
    return step.parts ? step.parts.flatMap((part) => wanting(part, holds)) : [step];
  }

  // The chance, in percent, of each gene that is predicted for an organism.
  function predictions(row) {
    const predicted = [...ids.keys()].filter((gene) => isPredicted(row, gene));
    return new Map(predicted.map((gene, index) => [gene, packed.chances[packed.chanceStarts[places.get(row)] + index]]));
  }

  // As a row of modules.tsv, but `lacking` leaves out what is `predicted`.
  function moduleState(row, module) {
    const isSeen = (gene) => has(row, gene);
    const isLikely = (gene) => isPredicted(row, gene);
    const unseen = steps[module].filter((step) => !isMet(step, isSeen));
    const gained = unseen.filter((step) => isMet(step, (gene) => isSeen(gene) || isLikely(gene)));
    const wanted = (some) => [...new Set(some.flatMap((step) => wanting(step, isSeen)))];
    const predicted = wanted(gained).filter(isLikely);
    return {
      steps: steps[module].length,
      seen: steps[module].length - unseen.length,
      gained: gained.length,
      present: kosOf(module).filter(isSeen),
      predicted,
      lacking: wanted(unseen).filter((gene) => !predicted.includes(gene)),
      chance: packed.chanceWhole?.[module * held.length + places.get(row)] ?? null,
    };
  }

  return {
    ...packed,
    has,
    kosOf,
    stepsSeen,
    predictions,
    moduleState,
    stepCount: (module) => steps[module].length,
    isHeld: (row) => places.has(row),
    named: (gene) => `${ids[gene]} ${names[gene].split(" [EC:")[0]}`.trim(),
    whyNotHeld: (row) =>
      `To stay small, this page holds the genes of ${counted(held.length, "organism")}, and ${label(row)} is not among them.`,
  };
})();
