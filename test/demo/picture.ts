const CELL = { width: 8.4, height: 18 };
const MARGIN = 14;
const DARK = { foreground: "#e4e1dc", background: "#161514" };
const LIGHT = { foreground: "#1f1f1f", background: "#ffffff" };

const hex = (rgb) => `#${rgb.toString(16).padStart(6, "0")}`;
const escaped = (text) => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Box-drawing characters as strokes from the cell's centre, since fonts leave gaps between rows. */
const STROKES = {
  "─": "lr",
  "│": "ud",
  "╭": "rd",
  "╮": "ld",
  "╰": "ru",
  "╯": "lu",
  "├": "udr",
  "┤": "udl",
  "┬": "lrd",
  "┴": "lru",
};

function strokePath(character, x, y) {
  const [cx, cy] = [x + CELL.width / 2, y + CELL.height / 2];
  const ends = { l: [x, cy], r: [x + CELL.width, cy], u: [cx, y], d: [cx, y + CELL.height] };
  const [first, second, third] = [...STROKES[character]].map((side) => ends[side].map((n) => n.toFixed(1)).join(" "));
  const centre = `${cx.toFixed(1)} ${cy}`;
  return `M${first}Q${centre} ${second}${third ? `M${centre}L${third}` : ""}`;
}

/** The screen of a terminal from `startTerminal`, as SVG. */
export function pictureOf(terminal, isLight = false) {
  const plain = isLight ? LIGHT : DARK;
  const { cols, rows } = terminal.emulator;
  const [fills, texts, strokes] = [[], [], new Map()];
  for (let row = 0; row < rows; row++) {
    const y = row * CELL.height;
    for (let column = 0; column < cols; column++) {
      const cell = terminal.line(row).getCell(column);
      const colors = [
        cell.isFgRGB() ? hex(cell.getFgColor()) : plain.foreground,
        cell.isBgRGB() ? hex(cell.getBgColor()) : plain.background,
      ];
      const [color, background] = cell.isInverse() ? colors.reverse() : colors;
      const [x, character] = [column * CELL.width, cell.getChars()];
      const fill = fills.at(-1);
      if (fill?.y === y && fill.color === background) fill.cells++;
      else fills.push({ x, y, color: background, cells: 1 });
      if (STROKES[character]) strokes.set(color, (strokes.get(color) ?? "") + strokePath(character, x, y));
      else if (character.trim()) {
        const style = `fill="${color}"${cell.isBold() ? ' font-weight="bold"' : ""}${cell.isItalic() ? ' font-style="italic"' : ""}`;
        const text = texts.at(-1);
        // Word by word, so that a font of another width cannot drift off the grid.
        if (text?.y === y && text.style === style && text.next === column) text.word += character;
        else texts.push({ x, y, style, word: character });
        texts.at(-1).next = column + 1;
      }
    }
  }
  const [width, height] = [Math.ceil(cols * CELL.width) + 2 * MARGIN, rows * CELL.height + 2 * MARGIN];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">`,
    "<title>A terminal that runs Pi with Weft</title>",
    `<rect width="${width}" height="${height}" rx="8" fill="${plain.background}"/><g transform="translate(${MARGIN} ${MARGIN})">`,
    ...fills
      .filter(({ color }) => color !== plain.background)
      .map(
        ({ x, y, color, cells }) =>
          `<rect x="${x.toFixed(1)}" y="${y}" width="${(cells * CELL.width).toFixed(1)}" height="${CELL.height}" fill="${color}" shape-rendering="crispEdges"/>`,
      ),
    ...[...strokes].map(([color, path]) => `<path d="${path}" stroke="${color}" fill="none"/>`),
    ...texts.map(
      ({ y, x, style, word }) => `<text x="${x.toFixed(1)}" y="${y + 13.5}" ${style}>${escaped(word)}</text>`,
    ),
    "</g></svg>\n",
  ].join("\n");
}
