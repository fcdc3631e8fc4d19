// The traces and the stability map. Both show the same stretch of time, with a line at the present.
const LABELS = 84, AXIS = 18, SHOWN_SECONDS = 20;
const COLOURS = ["#0072b2", "#56b4e9", "#d55e00", "#cc79a7", "#009e73", "#e69f00"];
const RAMP = [[27, 26, 78], [42, 120, 142], [122, 209, 81], [253, 231, 37]];
const FASTEST = 0.4; // eye distances a second, at the top of the map's scale

function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

function heat(speed) {
  const place = Math.min(0.999, Math.sqrt(speed / FASTEST)) * (RAMP.length - 1), low = Math.floor(place);
  return [...RAMP[low].map((from, at) => from + (place - low) * (RAMP[low + 1][at] - from)), 255];
}

// One row for each name. `paint` draws the steps from `first` to before `last`.
function chart(canvas, names, analysis, range, now, paint) {
  const { pen, width, height } = surface(canvas), style = getComputedStyle(canvas);
  const x = (time) => LABELS + ((width - LABELS) * (time - range[0])) / (range[1] - range[0]);
  const step = (time) => Math.max(0, Math.min(analysis.steps, Math.floor((time - analysis.start) * analysis.hertz)));
  const plotted = height - AXIS, row = plotted / names.length;
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = style.getPropertyValue("--soft");
  names.forEach((name, at) => pen.fillText(name, 0, (at + 0.5) * row));
  const every = range[1] - range[0] > 12 ? 5 : 2;
  for (let time = Math.ceil(range[0] / every) * every; x(time) < width - 30; time += every) {
    pen.fillRect(x(time), plotted, 1, AXIS - 4);
    pen.fillText(clock(time, 0), x(time) + 4, plotted + AXIS / 2 + 1);
  }
  pen.beginPath();
  pen.rect(LABELS, 0, width, plotted);
  pen.clip();
  pen.fillStyle = style.getPropertyValue("--rule");
  names.forEach((_, at) => pen.fillRect(LABELS, Math.round((at + 1) * row) - 1, width, 1));
  paint(pen, (at) => x(analysis.start + at / analysis.hertz), row, step(range[0]), step(range[1] + 0.1));
  pen.fillStyle = "#8a93a080";
  for (const [start, end] of analysis.gated) pen.fillRect(x(start), 0, x(end) - x(start), plotted);
  pen.fillStyle = "#e5342b";
  pen.fillRect(x(now) - 1, 0, 2, plotted);
}

function drawTraces(canvas, analysis, range, now) {
  const { channels, traces } = analysis;
  chart(canvas, channels, analysis, range, now, (pen, x, row, first, last) => {
    pen.lineWidth = 1.5;
    pen.lineJoin = "round";
    channels.forEach((_, channel) => {
      pen.beginPath();
      for (let at = first, joined = false; at < last; at++) {
        const share = traces[at * channels.length + channel];
        if (!isNaN(share)) pen[joined ? "lineTo" : "moveTo"](x(at), (channel + 1) * row - 3 - share * (row - 6));
        joined = !isNaN(share);
      }
      pen.strokeStyle = COLOURS[channel];
      pen.stroke();
    });
  });
}

function drawMap(canvas, regions, analysis, range, now) {
  chart(canvas, regions, analysis, range, now, (pen, x, row, first, last) => {
    if (last <= first) return;
    const image = new ImageData(last - first, regions.length), cells = new OffscreenCanvas(image.width, image.height);
    for (let at = first; at < last; at++) {
      regions.forEach((_, region) => {
        const speed = analysis.stability[at * regions.length + region];
        if (!isNaN(speed)) image.data.set(heat(speed), 4 * (region * image.width + at - first));
      });
    }
    cells.getContext("2d").putImageData(image, 0, 0);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(cells, x(first - 0.5), 0, x(last) - x(first), row * regions.length);
  });
}
