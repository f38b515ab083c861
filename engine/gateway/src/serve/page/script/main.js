// Starts what this page needs. The files of this folder are served as one script, with this one last.

function takePart() {
  document.documentElement.classList.add("live");
  keepDrafts();
  addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.submitter instanceof HTMLButtonElement && !isSending) void send(event.submitter);
  });
  byId("jump").addEventListener("click", () => byId("now").scrollIntoView({ block: "nearest" }));
  addEventListener("scroll", () => (byId("jump").hidden ||= hasComeIntoView(byId("now"))));
  setInterval(countDown, 1000);
  void settlePending();
  void follow();
}

localizeTimes(document);
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a[data-in-place]");
  if (!(link instanceof HTMLAnchorElement) || !document.getElementById("now")) return;
  event.preventDefault();
  void openInPlace(link);
});
if (document.getElementById("now")) takePart();
if (document.getElementById("unsent")) listDrafts();
