const NO_ROW = { first: 0, end: 0, top: 0, bottom: 0 };

/**
 * Where each row of the grid is, worked out from counts alone. A row has the photos from `first`
 * up to `end`, and reaches from `top` to `bottom`. A month's heading is part of its first row.
 */
export class Rows {
  height = 0;
  sections = []; // one for each month, or one for all the photos

  #shape;

  constructor(total, months, shape) {
    this.#shape = shape;
    const heading = months?.length ? shape.heading : 0;
    let first = 0;
    for (const [place, { month, count }] of (heading ? months : [{}]).entries()) {
      // The months were counted at another moment than the total, so the last one makes up for it.
      const isLast = !heading || place === months.length - 1;
      const end = isLast ? total : Math.min(total, first + count);
      if (end === first) continue;
      this.sections.push({ month, first, end, top: this.height, heading });
      this.height += heading + Math.ceil((end - first) / shape.columns) * shape.pitch;
      first = end;
    }
  }

  /** The row of this photo, or the nearest that there is. */
  of(index) {
    const section = this.sections.findLast(({ first }) => first <= index) ?? this.sections[0];
    return section ? this.#row(section, (index - section.first) / this.#shape.columns) : NO_ROW;
  }

  /** The row at this height, or the nearest that there is. */
  at(y) {
    const section = this.sections.findLast(({ top }) => top <= y) ?? this.sections[0];
    if (!section) return NO_ROW;
    return this.#row(section, (y - section.top - section.heading) / this.#shape.pitch);
  }

  between(top, bottom) {
    const rows = [];
    let row = this.at(top);
    while (row.section && row.top < bottom && row.first !== rows.at(-1)?.first) {
      rows.push(row);
      row = this.of(row.end);
    }
    return rows;
  }

  #row(section, wanted) {
    const { columns, pitch } = this.#shape;
    const last = Math.ceil((section.end - section.first) / columns) - 1;
    const number = Math.max(0, Math.min(Math.floor(wanted), last));
    const first = section.first + number * columns;
    const bottom = section.top + section.heading + (number + 1) * pitch;
    const top = number ? bottom - pitch : section.top;
    const hasHeading = number === 0 && section.heading > 0;
    return { first, end: Math.min(section.end, first + columns), top, bottom, section, hasHeading };
  }
}
