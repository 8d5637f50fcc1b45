// The chart that lays the runs of a comparison over each other.
import { axis, chart } from "./chart.js";
import { number, plural } from "./page.js";
import { FILLED } from "./pairing.js";
import { PLAIN } from "./runs.js";

export const LETTERS = "ABCD";
const ZERO_SHARE = 0.15;

/** A log scale has no place for an empty context, so that gets one of its own at the left. */
function doublingAxis(label, values) {
  const above = values.filter(Boolean);
  const plain = axis(label, Math.min(...above), Math.max(...above), true);
  if (!values.includes(0) || plain.share(0) === 0) return plain;
  const share = (value) => value && ZERO_SHARE + (1 - ZERO_SHARE) * plain.share(value);
  return { ...plain, ticks: [[0, "0"], ...plain.ticks], share };
}

/** One figure of every side, against streams or context; the other is held at the value that most sides share. */
export function overlay(sides, { key: figure, name, unit }) {
  const all = sides.flatMap((side, style) =>
    side.points.filter((point) => point.figures[figure]).map((point) => ({ ...point, style })),
  );
  const streams = (point) => point.key[0];
  const band = (point) => Math.round(Math.log2(point.context || 1) * 2);
  const slices = [
    [streams, band],
    [(point) => point.context, streams],
  ].flatMap(([x, held]) =>
    [...new Set(all.map(held))].map((value) => ({
      x,
      points: all.filter((point) => held(point) === value && (x(point) || (x !== streams && point.key[2] === FILLED))),
    })),
  );
  const distinct = (points, key) => new Set(points.map(key)).size;
  const spread = ({ x, points }) => distinct(points, x === streams ? streams : band);
  const score = (slice) => distinct(slice.points, (point) => point.style) * 100 + spread(slice);
  const [best] = slices.filter((slice) => spread(slice) > 1).sort((a, b) => score(b) - score(a));
  if (!best) return null;
  const runsOf = (style) => [...new Set(best.points.filter((point) => point.style === style).map(({ run }) => run))];
  const named = (style) => [LETTERS[style], ...runsOf(style).filter((run) => run !== PLAIN)].join(" · ");
  const series = sides.flatMap((_, style) =>
    [false, true].map((warm) => ({
      name: named(style) + (warm ? " warm" : ""),
      style,
      dashed: warm,
      joined: true,
      marks: best.points
        .filter((point) => point.style === style && point.key[1] === warm)
        .map((point) => {
          const { sample, ranks } = point.figures[figure];
          return {
            x: best.x(point),
            y: sample[0],
            hollow: !ranks || point.run !== PLAIN,
            tip: `${LETTERS[style]}: ${number(sample[0])} ${unit}`,
          };
        })
        .sort((a, b) => a.x - b.x),
    })),
  );
  const speeds = series.flatMap((each) => each.marks.map((mark) => mark.y));
  const [first] = best.points;
  const byStreams = best.x === streams;
  const lacking = first.key[2] === FILLED ? "empty context" : "context not stated";
  const context = first.context ? `near ${number(first.context)} tokens` : lacking;
  const held = byStreams ? context : plural(streams(first), "stream");
  const x = doublingAxis(byStreams ? "Concurrent streams" : "Context (tokens)", best.points.map(best.x));
  return chart({
    title: `${name}, ${held}`,
    x,
    y: axis(unit, Math.min(...speeds), Math.max(...speeds)),
    series: series.filter((each) => each.marks.length),
  });
}
