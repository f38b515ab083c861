// Shows times in the reader's zone, and counts a deadline down.

/** The server's clock less this one's. */
let clockOffset = 0;

/** @param {number} serverTime */
function setClock(serverTime) {
  clockOffset = serverTime - Date.now();
}

/** @param {ParentNode} within */
function localizeTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const isToday = at.toDateString() === new Date().toDateString();
    time.textContent = at.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
  }
}

function countDown() {
  for (const clock of document.querySelectorAll("[data-until]")) {
    const left = Number(clock.getAttribute("data-until")) - Date.now() - clockOffset;
    const seconds = Math.max(0, Math.floor(left / 1000));
    const units = [`${Math.floor(seconds / 3600)}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`];
    clock.textContent = units.filter((unit) => !unit.startsWith("0")).join(" ") || "0s";
  }
}
