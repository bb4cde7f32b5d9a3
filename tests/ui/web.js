// Works a page's controls as a user would, and notes what its worker reports. It runs before the page does.

const hands = (window.hands = { errors: [], reports: 0 });
addEventListener("error", ({ message }) => hands.errors.push(message));
addEventListener("unhandledrejection", ({ reason }) => hands.errors.push(String(reason)));
addEventListener("securitypolicyviolation", ({ blockedURI }) => hands.errors.push(`blocked ${blockedURI}`));
addEventListener("mdw-report", ({ detail }) => {
  hands.report = detail;
  hands.reports++;
  hands.firstStep ??= detail.step;
  if (detail.step > hands.firstStep) requestAnimationFrame(() => (hands.movingAt ??= performance.now()));
  const { energies, positions, kinetic, temperature } = detail;
  if (![...energies, ...positions, kinetic, temperature].every(Number.isFinite))
    hands.errors.push(`not finite at step ${detail.step} with ${detail.setup.ticks}`);
});

const all = (selector) => [...document.querySelectorAll(selector)];
const boxes = () => all(".mdw-bar input[type=checkbox]");
const press = (text) => all("button").find((each) => each.textContent === text).click();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const painted = () => new Promise((resolve) => requestAnimationFrame(resolve));
const slide = (range, value) => Object.assign(range, { value }).dispatchEvent(new Event("input"));

function next(wanted = () => true) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no report: ${document.querySelector("[role=alert]")?.textContent}`)), 60000);
    addEventListener("mdw-report", function hear({ detail }) {
      if (!wanted(detail)) return;
      removeEventListener("mdw-report", hear);
      clearTimeout(timer);
      resolve(detail);
    });
  });
}

const started = async () => hands.report ?? (await next());
const readings = ({ energies, kinetic, setup }) => [...energies.slice(0, setup.ticks.length), kinetic];

Object.assign(hands, {
  text: (value) => JSON.stringify(value ?? null, (_, x) => (ArrayBuffer.isView(x) ? [...x] : x)),

  /** With no graphics card, drawing takes most of the machine. */
  async hideStage() {
    await started();
    document.querySelector(".mdw-stage").style.display = "none";
  },

  async press(text) {
    await started();
    press(text);
    return next();
  },

  async tick(term) {
    await started();
    boxes()[term].click();
    return next(({ setup }) => setup.ticks[term] === boxes()[term].checked);
  },

  /** `slider` counts those of all terms. */
  async type(slider, value) {
    await started();
    const field = slider === "Temperature" ? all(".mdw-range input:not([type])")[0] : all(".mdw-sliders input:not([type])")[slider];
    Object.assign(field, { value }).dispatchEvent(new Event("change"));
    return next();
  },

  async steps(count) {
    const end = hands.report.step + count;
    for (let k = 0; k < count; k++) press("Step");
    return next(({ step, notice }) => step === end || notice === "blown up");
  },

  async until(step) {
    await started();
    return next((report) => report.step >= step || report.notice === "blown up");
  },

  /** Paused at the start. */
  async restart(ticks) {
    await started();
    if (hands.report.notice === "blown up") {
      press("Reset");
      await next(({ fresh }) => fresh);
    }
    press("Pause");
    await next(({ playing }) => !playing);
    for (const [k, box] of boxes().entries()) if (ticks && box.checked !== ticks[k]) box.click();
    press("Reset");
    return next(({ fresh }) => fresh);
  },

  /** For each tuple, the readings at the start and after the steps, or null there if it blows up. */
  async energies(tuples, steps = 100) {
    const found = [];
    for (const ticks of tuples) {
      const [start, end] = [await hands.restart(ticks), await hands.steps(steps)];
      found.push([readings(start), end.notice === "blown up" ? null : readings(end)]);
    }
    return found;
  },

  /** Returns whatever went wrong. */
  async clickAtRandom(count, seed) {
    await started();
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    const pick = (list) => list[Math.floor(random() * list.length)];
    const shown = (selector) => all(selector).filter((each) => each.offsetParent);
    const scene = document.querySelector(".mdw-scene");
    for (let k = 0; k < count; k++) {
      const kind = random();
      if (kind < 0.35 && boxes().length) pick(boxes()).click();
      else if (kind < 0.45) press("Play");
      else if (kind < 0.7) pick(shown("button, input[type=radio]")).click();
      else if (kind < 0.9) {
        const range = pick(shown("input[type=range]"));
        slide(range, Number(range.min) + random() * (range.max - range.min));
      } else
        for (const key of ["n", "Enter", "ArrowLeft", "ArrowUp", "ArrowUp"])
          scene.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
      await sleep(30 * random());
    }
    await hands.restart();
    await painted();
    const trouble = document.querySelector("main").innerText.match(/NaN|undefined|cannot be drawn|has stopped/g);
    return [...hands.errors, ...(trouble ?? [])];
  },

  /** In ms from the start of loading. */
  async opening() {
    while (!hands.movingAt) await sleep(20);
    return hands.movingAt;
  },

  /** In ms, to the first picture of the new tuple. */
  async waitForTick(term) {
    const began = performance.now();
    await hands.tick(term);
    await painted();
    return performance.now() - began;
  },

  /** Steps a second, flat out. */
  async rate(ms) {
    await started();
    slide(document.querySelector("[aria-label=Speed]"), 99);
    const [from, began] = [(await next()).step, performance.now()];
    await sleep(ms);
    return (1000 * ((await next()).step - from)) / (performance.now() - began);
  },
});
