// Searches and sorts the integer codes that explorer.py writes, and draws one page of rows at a time.
(() => {
  const PAGE = 15;
  const root = document.getElementById("explorer");
  const find = (selector) => root.querySelector(selector);
  const { rows, columns } = JSON.parse(find("script").textContent);

  for (const part of columns.flatMap((column) => column.parts)) {
    const letters = atob(part.codes);
    const bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    part.codes = new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[bytes.length / rows](bytes.buffer);
  }
  const searched = columns.filter((column) => column.kind !== "number").map((column) => column.parts[0]);
  const unsorted = Uint32Array.from({ length: rows }, (_, row) => row);
  let sorted = unsorted, found = unsorted, start = 0;

  function sort(column, heading) {
    const first = column.kind === "number" && column !== columns[0] ? -1 : 1;
    const sign = { ascending: -1, descending: 1 }[heading.getAttribute("aria-sort")] ?? first;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const { codes, blank } = column.parts[0];
    const key = Int32Array.from(codes, (code) => (code === blank ? 2 ** 30 : sign * code));
    sorted = unsorted.slice().sort((one, other) => key[one] - key[other] || one - other);
    search();
  }

  function search() {
    found = sorted;
    for (const word of find("input").value.toLowerCase().split(/\s+/).filter(Boolean)) {
      const hits = searched.map((part) => part.texts.map((text) => text.toLowerCase().includes(word)));
      found = found.filter((row) => searched.some((part, place) => hits[place][part.codes[row]]));
    }
    show(0);
  }

  function show(first) {
    start = first;
    const page = found.slice(start, start + PAGE);
    find("tbody").replaceChildren(...Array.from(page, line));
    const [from, to, all] = [start + 1, start + page.length, found.length].map((n) => n.toLocaleString("en"));
    find("output").textContent = page.length ? `Rows ${from} to ${to} of ${all}` : "No row matches";
    find("[name=previous]").disabled = start === 0;
    find("[name=next]").disabled = start + PAGE >= found.length;
  }

  function line(row) {
    const element = document.createElement("tr");
    for (const column of columns) {
      const [value, lower, upper] = column.parts.map((part) => part.texts[part.codes[row]]);
      const cell = Object.assign(element.insertCell(), { className: column.kind, textContent: value });
      if (lower && column.parts[1].codes[row] !== column.parts[1].blank) {
        cell.appendChild(document.createElement("small")).textContent = `${lower} to ${upper}`;
      }
    }
    return element;
  }

  for (const column of columns) {
    const heading = find("thead tr").appendChild(document.createElement("th"));
    heading.className = column.kind;
    heading.appendChild(document.createElement("button")).textContent = column.title;
    heading.onclick = () => sort(column, heading);
  }
  find("input").oninput = search;
  find("[name=previous]").onclick = () => show(start - PAGE);
  find("[name=next]").onclick = () => show(start + PAGE);
  show(0);
})();
