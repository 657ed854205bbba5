"use strict";

// A frame is [image URL, description, risk table's HTML]. One without an image has the reason as
// its description.
function setUpFigure(section) {
  const { steps, frames } = JSON.parse(section.querySelector("script").textContent);
  const image = section.querySelector("figure img");
  const sliders = section.querySelectorAll("input[type=range]");
  const stepOutput = section.querySelector(".steps output");
  const [backButton, nextButton] = section.querySelectorAll("[data-step]");
  const sampleButton = section.querySelector("[data-samples]");
  let stepIndex = 0;
  let sampleIndex = 0;

  function update() {
    let frameIndex = sampleIndex;
    for (const slider of sliders) {
      const texts = JSON.parse(slider.dataset.values);
      frameIndex = frameIndex * texts.length + slider.valueAsNumber;
      slider.nextElementSibling.value = texts[slider.valueAsNumber];
      slider.setAttribute("aria-valuetext", texts[slider.valueAsNumber]);
    }
    const [url, description, table] = steps[stepIndex] ?? frames[frameIndex];
    if (url) Object.assign(image, { src: url, alt: description });
    image.style.visibility = url ? "" : "hidden";
    section.querySelector("figcaption").textContent = url ? "" : description;
    section.querySelector(".risks").innerHTML = table;
    section.querySelector(".controls").disabled = stepIndex < steps.length;
    if (!stepOutput) return;
    stepOutput.value = `Step ${stepIndex + 1} of ${steps.length + 1}`;
    // Unlike `disabled`, this keeps the keyboard focus on the button.
    backButton.setAttribute("aria-disabled", stepIndex === 0);
    nextButton.setAttribute("aria-disabled", stepIndex === steps.length);
  }

  section.addEventListener("input", update);
  section.addEventListener("click", ({ target }) => {
    const { step, samples } = target.dataset;
    if (step) stepIndex = Math.min(Math.max(stepIndex + Number(step), 0), steps.length);
    if (samples) sampleIndex = (sampleIndex + 1) % Number(samples);
    update();
  });
  section.addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
    if (key.toLowerCase() === "n" && !(ctrlKey || metaKey || altKey)) sampleButton?.click();
  });
  update();
  section.classList.add("ready");
}

function setUpQuestion(question) {
  for (const choice of question.querySelectorAll("button")) {
    choice.addEventListener("click", () => {
      const isCorrect = choice.dataset.correct === "1";
      question.querySelector("[role=status]").textContent = isCorrect ? "Right." : "Not quite.";
      question.classList.add("answered");
      for (const answer of question.querySelectorAll(".answer")) answer.hidden = false;
    });
  }
}

document.querySelectorAll("section").forEach(setUpFigure);
document.querySelectorAll(".question").forEach(setUpQuestion);
