// Opening and closing a trial. The address says which is open, and the report lies one step back in history.

const TRIAL_ADDRESS = "#trial=";
const dialog = document.querySelector("dialog");

function addressedPair() {
  if (!location.hash.startsWith(TRIAL_ADDRESS)) return null;
  return findPair(decodedAddress().slice(TRIAL_ADDRESS.length - 1));
}

function showAddressedTrial() {
  const pair = addressedPair();
  if (!pair) {
    dialog.close();
    return;
  }
  const { task, agent, repeat } = pair.chosen;
  dialog.querySelector("h2").textContent = `Task ${task}, by ${agent}, try ${repeat}`;
  dialog.querySelector(".heads").replaceWith(trialHeads(pair));
  dialog.querySelector(".pair").replaceChildren(...drawPair(pair));
  dialog.querySelector(".about-pair").hidden = pair.sides.length < 2;
  dialog.style.setProperty("--sides", pair.sides.length);
  history.replaceState({ isOverReport: true }, "");
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".close").focus();
  dialog.scrollTop = 0;
}

function putReportBehindTrial() {
  const address = location.hash;
  history.replaceState(null, "", location.pathname + location.search);
  history.pushState(null, "", address);
}

function isOnBackdrop({ target, clientX, clientY }) {
  const box = dialog.getBoundingClientRect();
  const isInside = clientX >= box.left && clientX <= box.right && clientY >= box.top && clientY <= box.bottom;
  return target === dialog && !isInside;
}

if (dialog) {
  // A selection that ends on the backdrop is also a click there, so both ends must lie on it.
  let beganOnBackdrop = false;
  dialog.addEventListener("pointerdown", (event) => {
    beganOnBackdrop = isOnBackdrop(event);
  });
  dialog.addEventListener("click", (event) => {
    if (beganOnBackdrop && isOnBackdrop(event)) dialog.close();
  });
  dialog.addEventListener("close", () => {
    if (!dialog.open && addressedPair()) history.back();
  });
  dialog.querySelector(".print").addEventListener("click", () => print());
  addEventListener("hashchange", showAddressedTrial);
  if (addressedPair() && !history.state?.isOverReport) putReportBehindTrial();
  showAddressedTrial();
}
