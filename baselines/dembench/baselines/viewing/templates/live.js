// Live mode: send each frame that is shown to the server, and ask it for the analysis so far.
const LONGER_SIDE = 960, ANALYSIS_PAUSE_MS = 200;

async function ask(name, query = "", options = {}) {
  const response = await fetch(`${name}?visit=${data.visit}${query}`, options).catch(() => {
    throw Error("dembench has stopped. Run the command again to go on.");
  });
  if (!response.ok) throw Error(await response.text());
  return response.json();
}

async function sendFrames() {
  const copy = document.createElement("canvas"), pen = copy.getContext("2d", { willReadFrequently: true });
  let began, busy = false;
  await new Promise((_, fail) => {
    async function send(time) {
      const scale = Math.min(1, LONGER_SIDE / Math.max(video.videoWidth, video.videoHeight));
      [copy.width, copy.height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
      pen.drawImage(video, 0, 0, copy.width, copy.height);
      // toBlob waits for an idle moment, which would cost frames.
      const body = unpacked(copy.toDataURL("image/jpeg", 0.92).split(",")[1], Uint8Array);
      const answer = await ask("frame", `&time=${time}`, { method: "POST", body });
      show({ now: time, mesh: unpacked(answer.mesh, Int16Array), edges: answer.edges ?? shown.edges });
    }
    video.requestVideoFrameCallback(function arrived(clockTime, frame) {
      video.requestVideoFrameCallback(arrived);
      if (busy) return; // a slow machine skips frames, and never falls behind
      const taken = frame.captureTime ?? clockTime;
      began ??= taken;
      busy = true;
      send(data.video ? data.origin + frame.mediaTime : (taken - began) / 1000).then(() => (busy = false), fail);
    });
  });
}

async function followAnalysis() {
  for (let seen; ; await new Promise((wake) => setTimeout(wake, ANALYSIS_PAUSE_MS))) {
    if (!shown.mesh || seen === shown.now) continue;
    seen = shown.now;
    showAnalysis(await ask("analysis"));
  }
}

async function playLive() {
  if (!data.video) {
    byId("seek").hidden = true;
    const wanted = { width: 960, height: 720, frameRate: 30 };
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted }).catch((error) => {
      throw Error(`The camera cannot be opened: ${error.message}. Allow it in the browser, and reload the page.`);
    });
  }
  video.autoplay = true;
  try {
    await Promise.all([sendFrames(), followAnalysis()]);
  } finally {
    video.pause();
    video.srcObject?.getTracks().forEach((track) => track.stop());
  }
}
