// Every page works without this. It adds keys, applies filters at once, and loads what is slow.
"use strict";

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, select, textarea");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.focus();
  else target.click();
});

document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select")) event.target.form.requestSubmit();
});

// Empty fields would only lengthen the address that people share.
document.addEventListener("formdata", (event) => {
  if (!event.target.matches(".filters")) return;
  for (const [name, value] of [...event.formData]) if (!value) event.formData.delete(name);
});

async function fetchPage(address) {
  const reply = await fetch(address);
  if (!reply.ok || reply.redirected) throw new Error(`${address} answered ${reply.status}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// An element with `data-load` is replaced by the one of the same id on the page that it links to.
async function load(placeholder) {
  const page = await fetchPage(placeholder.querySelector("a").href);
  placeholder.replaceWith(page.getElementById(placeholder.id));
}

// One request searches a bounded stretch of the store, so go on until there is a page to read.
async function searchOn() {
  const list = document.getElementById("calls");
  for (let next; (next = document.querySelector("#more a[data-unfilled]")); ) {
    if (list.querySelectorAll(".call").length >= Number(next.dataset.unfilled)) return;
    const page = await fetchPage(next.href);
    list.append(...page.getElementById("calls").children);
    document.getElementById("more").replaceWith(page.getElementById("more"));
  }
}

document.querySelectorAll("[data-load]").forEach(load);
searchOn();
