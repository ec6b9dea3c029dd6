// Showing the section or the rule that the address names, also where it is folded away.

function decodedAddress() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return "";
  }
}

function unfoldAddressed() {
  const target = document.getElementById(decodedAddress());
  if (!target) return;
  const around = [];
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    around.push(fold);
  }
  const closed = [...around, ...target.querySelectorAll(".finding")].filter((fold) => !fold.open);
  for (const fold of closed) fold.open = true;
  if (closed.length) target.scrollIntoView();
}

addEventListener("hashchange", unfoldAddressed);
unfoldAddressed();
