"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent), video = document.querySelector("video");
const LANDMARKS = 478, EYE_CORNERS = [33, 263], IRISES = [468, 473];
// What is on show: the time in the video, that frame's mesh, and the analysis around it.
const shown = { now: data.origin, mesh: null, edges: data.edges ?? [], analysis: null };

{% include "charts.js" %}

{% include "live.js" %}

function unpacked(text, Kind) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Kind(bytes.buffer);
}

function clock(seconds, digits) {
  const rounded = Math.max(0, Number(seconds.toFixed(digits)));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}`;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function drawMesh() {
  const { pen, width, height } = surface(byId("mesh")), { mesh, edges } = shown;
  byId("stage").style.transform = "";
  if (!mesh || mesh[0] === data.noFace) return;
  const point = (at) => [(mesh[2 * at] * width) / data.units, (mesh[2 * at + 1] * height) / data.units];
  const [left, right] = EYE_CORNERS.map(point), across = [right[0] - left[0], right[1] - left[1]];
  if (byId("steady").checked) {
    const scale = (0.35 * Math.min(width, height)) / Math.hypot(...across);
    byId("stage").style.transform = `translate(50%, 40%) scale(${scale}) rotate(${-Math.atan2(across[1], across[0])}rad)
      translate(${-left[0] - across[0] / 2}px, ${-left[1] - across[1] / 2}px)`;
  }
  if (!byId("show-mesh").checked) return;
  for (const [from, to] of edges) {
    pen.moveTo(...point(from));
    pen.lineTo(...point(to));
  }
  Object.assign(pen, { strokeStyle: "#00a2ffc0", lineWidth: 0.6 }).stroke();
  Object.assign(pen, { strokeStyle: "#fde725", lineWidth: 1.25 });
  for (const iris of IRISES) {
    const [centre, rim] = [iris, iris + 1].map(point);
    pen.beginPath();
    pen.arc(...centre, Math.hypot(rim[0] - centre[0], rim[1] - centre[1]), 0, 2 * Math.PI);
    pen.stroke();
  }
}

// A file's charts keep the present in the middle. Live ones keep it at the right.
function shownRange() {
  const { now, analysis } = shown, end = analysis.start + Math.max(1, analysis.steps) / analysis.hertz;
  const wanted = data.visit ? now - 0.97 * SHOWN_SECONDS : Math.min(now - SHOWN_SECONDS / 2, end - SHOWN_SECONDS);
  const start = Math.max(data.visit ? data.origin : analysis.start, wanted);
  return [start, data.visit ? start + SHOWN_SECONDS : Math.min(end, start + SHOWN_SECONDS)];
}

function show(changes = {}) {
  const { now, analysis } = Object.assign(shown, changes);
  drawMesh();
  byId("clock").textContent = clock(now, 1);
  if (!analysis) return;
  const fault = analysis.gated.find(([start, end]) => start <= now && now < end)?.[2];
  Object.assign(byId("verdict"), { hidden: !fault, textContent: fault ? `Left out: ${fault}` : "" });
  drawTraces(byId("traces"), analysis, shownRange(), now);
  drawMap(byId("map"), data.regions, analysis, shownRange(), now);
}

function seek(time) {
  if (data.video) video.currentTime = time - data.origin + 0.001;
}

function showAnalysis(analysis) {
  byId("badges").replaceChildren(...analysis.badges.map(({ name, value, note, score }) => {
    const badge = element("div", element("dt", name), element("dd", element("strong", value), element("small", note)));
    badge.classList.toggle("score", score);
    return badge;
  }));
  const stretches = analysis.gated.map(([start, end, reason]) => {
    const link = element("button", `${clock(start, 1)} to ${clock(end, 1)}`);
    link.onclick = () => seek(start);
    return element("li", link, ` ${reason}`);
  });
  byId("gated").replaceChildren(...(stretches.length ? stretches : [element("li", "Nothing.")]));
  const [traces, stability] = [analysis.traces, analysis.stability].map((text) => unpacked(text, Float32Array));
  show({ analysis: { ...analysis, traces, stability } });
}

function playFile() {
  const times = unpacked(data.times, Float64Array), meshes = unpacked(data.mesh, Int16Array);
  video.requestVideoFrameCallback(function arrived(_, frame) {
    video.requestVideoFrameCallback(arrived);
    const at = Math.max(0, times.findLastIndex((time) => time < data.origin + frame.mediaTime + 0.001));
    show({ now: times[at], mesh: meshes.subarray(2 * LANDMARKS * at, 2 * LANDMARKS * (at + 1)) });
  });
  for (const canvas of [byId("traces"), byId("map")]) {
    canvas.onclick = ({ offsetX }) => {
      const [start, end] = shownRange();
      if (offsetX >= LABELS) seek(start + ((end - start) * (offsetX - LABELS)) / (canvas.clientWidth - LABELS));
    };
  }
  showAnalysis(data.analysis);
}

function complain(why) {
  Object.assign(byId("trouble"), { hidden: false, textContent: why });
}

video.onerror = () => complain("This browser cannot play H.264 video. Open the page in another.");
video.onresize = () => byId("screen").style.setProperty("--aspect", video.videoWidth / video.videoHeight);
video.onplay = video.onpause = () => (byId("play").textContent = video.paused ? "Play" : "Pause");
video.ontimeupdate = () => (byId("seek").value = video.currentTime / video.duration);
byId("play").onclick = () => (video.paused ? video.play() : video.pause());
byId("seek").oninput = ({ target }) => seek(data.origin + target.value * video.duration);
byId("show-mesh").onchange = byId("steady").onchange = () => show();
new ResizeObserver(() => show()).observe(byId("screen"));
new ResizeObserver(() => show()).observe(byId("traces"));
if (data.video) video.src = URL.createObjectURL(new Blob([unpacked(data.video, Uint8Array)], { type: "video/mp4" }));
if (data.visit) playLive().catch((error) => complain(error.message));
else playFile();
