// Finds files by name, or by their group's name, in a list that is unpacked on first use.

const AT_ONCE = 25;
// macOS stores an accent apart from its letter, and a keyboard types them as one.
const folded = (text) => text.normalize().toLowerCase();

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function line(name, [words, anchor]) {
  const item = document.createElement("li");
  const status = Object.assign(document.createElement(anchor ? "a" : "span"), { textContent: words });
  if (anchor) status.href = `#${anchor}`;
  item.append(Object.assign(document.createElement("b"), { textContent: name }), " ", status);
  return item;
}

function lookup(block) {
  const [input, list, count, more] = ["input", "ul", "p", "button"].map((tag) => block.querySelector(tag));
  let table;

  async function search(most) {
    const { names, labels, statuses, groups } = await (table ??= unpacked(block.dataset.names));
    const query = folded(input.value.trim());
    const exact = [];
    const partial = [];
    names.forEach((name, row) => {
      const lower = folded(name);
      // A whole path is found too, though the list has only the part inside the source.
      if (lower === query || lower.endsWith(`/${query}`) || query.endsWith(`/${lower}`)) exact.push(row);
      else if (lower.includes(query) || groups[labels[row]] === query) partial.push(row);
    });
    const rows = query ? exact.concat(partial) : [];
    list.replaceChildren(...rows.slice(0, most).map((row) => line(names[row], statuses[labels[row]])));
    more.hidden = rows.length <= most;
    const cut = more.hidden ? "" : `These are the first ${most} of ${rows.length.toLocaleString("en")}.`;
    count.textContent = query && !rows.length ? block.dataset.absent : cut;
  }

  input.addEventListener("input", () => search(AT_ONCE));
  more.addEventListener("click", () => search(4 * list.children.length));
}

document.querySelectorAll("#lookup").forEach(lookup);

// In a notebook's frame, a link to an anchor would load the notebook's own address.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link) return;
  event.preventDefault();
  document.getElementById(link.getAttribute("href").slice(1)).scrollIntoView();
});
