// Copying the patch. The page shows it with plain line ends, so the clipboard gets the download's bytes.

function exactPatch() {
  const encoded = document.querySelector("#patch a[download]").href.split(",")[1];
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  return new TextDecoder().decode(bytes);
}

function isWhollySelected(pre) {
  const compact = (text) => text.replace(/\s/g, "");
  return compact(getSelection().toString()) === compact(pre.textContent);
}

const copyButton = document.querySelector("#patch .copy");
if (copyButton) {
  const shown = document.querySelector("#patch pre.diff");
  document.addEventListener("copy", (event) => {
    if (!isWhollySelected(shown)) return;
    event.clipboardData.setData("text/plain", exactPatch());
    event.preventDefault();
  });
  copyButton.addEventListener("click", () => {
    getSelection().selectAllChildren(shown);
    // The newer clipboard API is missing from pages that are served without HTTPS.
    const isCopied = document.execCommand("copy");
    if (isCopied) getSelection().removeAllRanges();
    document.querySelector("#patch [role=status]").textContent = isCopied ? "Copied." : "Now press Ctrl+C.";
  });
}
