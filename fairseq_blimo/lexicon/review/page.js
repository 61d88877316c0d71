"use strict";

const BATCH_ROW_COUNT = 100;
const CONTEXT_LENGTH = 400;

const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);
const allRows = data.source.map((_, row) => row);
let matches = [];

function memoize(compute) {
  let value;
  return () => (value ??= compute());
}

// Case, width and the accents of Latin, Greek and Cyrillic letters do not count in a search.
const foldText = (text) => text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replaceAll("ς", "σ");
const folded = { source: memoize(() => data.source.map(foldText)), target: memoize(() => data.target.map(foldText)) };

const orders = {
  file: () => allRows,
  score: memoize(() => [...allRows].sort((a, b) => data.score[b] - data.score[a])),
  alphabet: memoize(() => {
    const { compare } = new Intl.Collator(data.languages[0].split("-")[0] || undefined);
    return [...allRows].sort((a, b) => compare(data.source[a], data.source[b]));
  }),
};

// Whole words come first, then words that start with the query, then those that hold it.
function searchRows(rows, query, side) {
  const columns = (side === "both" ? ["source", "target"] : [side]).map((name) => folded[name]());
  const groups = [[], [], []];
  for (const row of rows) {
    let matchRank = groups.length;
    for (const column of columns) {
      const position = column[row].indexOf(query);
      if (position >= 0) matchRank = Math.min(matchRank, column[row] === query ? 0 : position === 0 ? 1 : 2);
    }
    groups[matchRank]?.push(row);
  }
  return groups[0].concat(groups[1], groups[2]);
}

function appendElement(parent, tag, className, text = "", language = null) {
  const element = parent.appendChild(document.createElement(tag));
  Object.assign(element, { className, textContent: text });
  if (language !== null) Object.assign(element, { lang: language, dir: "auto" });
  return element;
}

function findTerm(sentence, term) {
  const literal = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const candidates = [...sentence.matchAll(new RegExp(literal, "giu"))];
  const isLetter = (character) => /\p{L}/u.test(character ?? "");
  const isWhole = ({ index }) => !isLetter(sentence[index - 1]) && !isLetter(sentence[index + term.length]);
  return (candidates.find(isWhole) ?? candidates[0])?.index;
}

function appendSentence(cell, sentence, term, language) {
  const line = appendElement(cell, "div", "", "", language);
  const found = term.length <= CONTEXT_LENGTH ? findTerm(sentence, term) : undefined;
  const [start, end] = found === undefined ? [0, 0] : [found, found + term.length];
  const [from, to] = [Math.max(0, start - CONTEXT_LENGTH), end + CONTEXT_LENGTH];
  line.append((from ? "…" : "") + sentence.slice(from, start));
  if (end) appendElement(line, "mark", "", sentence.slice(start, end));
  line.append(sentence.slice(end, to) + (to < sentence.length ? "…" : ""));
}

function renderNextBatch() {
  const body = getElement("entries");
  const shown = body.childElementCount;
  for (const row of matches.slice(shown, shown + BATCH_ROW_COUNT)) {
    const line = appendElement(body, "tr", "");
    const terms = [data.source[row], data.target[row]];
    appendElement(line, "td", "source", terms[0], data.languages[0]);
    appendElement(line, "td", "target", terms[1], data.languages[1]);
    appendElement(line, "td", "number score", data.score[row].toFixed(2));
    appendElement(line, "td", "number count", data.count?.[row]);
    const cell = appendElement(line, "td", "example");
    data.sentences[data.example[row]].forEach((sentence, side) => {
      if (sentence) appendSentence(cell, sentence, terms[side], data.languages[side]);
    });
    appendElement(line, "td", "number line", data.line?.[row]);
  }
  getElement("more").hidden = body.childElementCount >= matches.length;
}

function applyFilters() {
  const query = foldText(getElement("search").value.trim());
  const minScore = getElement("min-score").valueAsNumber;
  matches = orders[getElement("order").value]();
  if (!Number.isNaN(minScore)) matches = matches.filter((row) => data.score[row] >= minScore);
  if (query) matches = searchRows(matches, query, getElement("side").value);
  const [found, all] = [matches, allRows].map((rows) => rows.length.toLocaleString("en"));
  getElement("status").textContent = `${found} of ${all} entries`;
  getElement("entries").replaceChildren();
  renderNextBatch();
  window.scrollTo(0, 0);
}

document.body.classList.toggle("no-count", !data.count);
document.body.classList.toggle("no-line", !data.line);
document.body.classList.toggle("no-example", data.sentences.length === 1);
for (const id of ["search", "min-score"]) getElement(id).addEventListener("input", applyFilters);
for (const id of ["side", "order"]) getElement(id).addEventListener("change", applyFilters);
getElement("more").addEventListener("click", renderNextBatch);
new IntersectionObserver((observations) => observations.at(-1).isIntersecting && renderNextBatch()).observe(getElement("more"));
applyFilters();
