// The buttons that copy a command or a script.

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // a notebook's frame may not use the clipboard
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
