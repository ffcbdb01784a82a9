// How the blocks of document.py look on the page.
#let doc = json(bytes(sys.inputs.document))

#let ink = rgb("#1b2129")
#let grey = rgb("#59636f")
#let rule = 0.4pt + rgb("#c9cfd6")
#let blue = rgb("#1d5180")
#let amber = rgb("#8f4500")
#let side = 17mm

// Named, so that the machine's fonts cannot take the place of the shipped ones.
#let scripts = (
  "Arabic", "Hebrew", "Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu",
  "Kannada", "Malayalam", "Sinhala", "Thai", "Lao", "Khmer", "Myanmar", "Ethiopic", "Armenian",
  "Georgian", "Thaana", "Syriac", "Math",
)
#let fonts = ("Noto Sans", ..scripts.map(s => "Noto Sans " + s), "Droid Sans Fallback", "Noto Sans CJK KR")

#set document(title: doc.title)
#set text(font: fonts, size: 9pt, fill: ink, lang: "en", region: "gb", ligatures: false, overhang: false)
#set par(leading: 0.55em, spacing: 0.55em)
#set block(spacing: 1em)
#show heading: set text(fill: blue)
#show heading.where(level: 1): it => block(
  width: 100%, above: 1.5em, below: 0.7em, inset: (bottom: 3.5pt), stroke: (bottom: 0.7pt + blue),
  sticky: true, text(11pt, it.body),
)
#show heading.where(level: 2): it => block(above: 1.3em, below: 0.6em, sticky: true, text(9.5pt, it.body))

// A word too long for its line may break anywhere. Scripts without spaces have their own rules.
#show regex("[^\s\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Han}\p{Hiragana}\p{Katakana}]{22,}"): it => {
  it.text.clusters().chunks(4).map(part => part.join()).join(h(0.01pt))
}

#let right-to-left = regex("^\P{L}*[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}]")
#let typed(words) = for line in words.replace("\t", "    ").split(regex("\r\n|[\r\n\x0b\x0c]")) {
  set text(dir: if line.contains(right-to-left) { rtl } else { ltr })
  par(if line.trim() == "" { sym.space.nobreak } else { line.replace(regex("\p{Cc}"), "") })
}

#let looks = (
  plain: (:),
  strong: (weight: "bold"),
  muted: (fill: grey, size: 8pt),
  warning: (fill: amber, weight: "bold"),
)
#let said(words, look) = if words != "" { text(..looks.at(look), typed(words)) }
#let legend(keys) = if keys != () {
  let key((colour, label)) = [#box(width: 6pt, height: 6pt, radius: 1pt, fill: rgb(colour))~#label]
  par(text(7.5pt, keys.map(key).join(h(1em))))
}

#let marks(of, zero, width, height) = {
  let (colour, size) = (rgb(of.colour), of.size)
  let at(x, y) = (x * width, (1 - y) * height)
  let dot(x, y, ..style) = place(
    dx: x * width - size * 1pt, dy: (1 - y) * height - size * 1pt, circle(radius: size * 1pt, ..style),
  )
  let bar(x0, x1, y0, y1, fill) = place(polygon(fill: fill, at(x0, y0), at(x1, y0), at(x1, y1), at(x0, y1)))
  if of.kind == "vband" { bar(of.x.at(0), of.x.at(1), 0, 1, colour.transparentize(86%)) }
  if of.kind == "vline" {
    for x in of.x { place(line(start: at(x, 0), end: at(x, 1), stroke: 1.1pt + colour)) }
  }
  let points = of.x.zip(of.y)
  if of.kind == "line" and points != () {
    let (first, ..rest) = points.map(point => at(..point))
    place(curve(stroke: (paint: colour, thickness: 1.1pt, join: "round"), curve.move(first), ..rest.map(curve.line)))
  }
  let faint = colour.transparentize(35%)
  for (x, y) in points {
    if of.kind == "hbars" { bar(zero, x, y - size / 2, y + size / 2, faint) }
    else if size > 3 { dot(x, y, fill: colour, stroke: 0.8pt + white) }
    else if size > 0 { dot(x, y, fill: if of.kind == "line" { colour } else { faint }) }
  }
}

#let chart(of) = text(7pt, layout(room => {
  set par(leading: 0.3em)
  let widest = calc.max(0pt, ..of.y_ticks.map(tick => measure(tick.at(1)).width))
  let labels = calc.min(widest + 1pt, room.width * 0.5)
  let left-edge = labels + 4pt + if of.y_label != "" { 16pt } else { 0pt }
  let width = room.width - left-edge - 8pt
  let height = calc.max(34mm, of.y_ticks.len() * 9pt * calc.ceil(widest / labels))
  let each = width / calc.max(of.x_ticks.len(), 1) + 6pt
  let below = 5pt + calc.max(0pt, ..of.x_ticks.map(tick => measure(tick.at(1), width: each).height))
  pad(left: left-edge, top: 2pt, {
    block(width: width, height: height, below: below + 5pt, stroke: (left: 0.5pt + grey, bottom: 0.5pt + grey), {
      for (y, label) in of.y_ticks {
        place(dy: (1 - y) * height, line(length: width, stroke: 0.3pt + rgb("#e3e7eb")))
        place(dx: -labels - 4pt, dy: (1 - y) * height - 20pt, box(width: labels, height: 40pt, align(right + horizon, label)))
      }
      for (x, label) in of.x_ticks {
        place(dx: x * width, dy: height, line(angle: 90deg, length: 2pt, stroke: 0.5pt + grey))
        place(dx: x * width - each / 2, dy: height + 4pt, box(width: each, align(center, label)))
      }
      let upright = box(width: height + 20pt, height: 20pt, align(center + horizon, of.y_label))
      place(dx: 6pt - left-edge, dy: height + 10pt, rotate(-90deg, origin: top + left, move(dy: -10pt, upright)))
      for drawn in of.marks { marks(drawn, of.zero, width, height) }
    })
    block(width: width, above: 0pt, align(center, of.x_label))
  })
  legend(of.keys)
}))

#let slice(of) = layout(room => block(width: calc.min(room.width, 48mm), spacing: 0.45em, fill: black, clip: true, {
  image(bytes(of.svg), format: "svg", width: 100%, alt: of.title)
  set text(7pt, fill: white, weight: "bold")
  let tag(body) = pad(1.5pt, box(fill: black.transparentize(35%), inset: 1.5pt, body))
  for (letter, where) in of.edges.zip((left + horizon, top + center, right + horizon, bottom + center)) {
    place(where, tag(letter))
  }
  if of.scale != none {
    place(bottom + right, dx: -3pt, dy: -3pt, line(length: of.scale.at(0) * 100%, stroke: 1pt + white))
    place(bottom + right, dy: -3.5pt, tag(text(5.5pt, weight: "regular", of.scale.at(1))))
  }
}))

#let pictured(of) = block(breakable: false, {
  text(8pt, said(of.title, "strong"))
  block(spacing: 0.55em, if of.type == "chart" { chart(of) } else { slice(of) })
  if of.caption != "" { text(7.5pt, fill: grey, typed(of.caption)) }
})

#let evidence-table(rows) = block(spacing: 0.6em, text(8pt, table(
  columns: (26mm, 1fr, 45mm), stroke: (x, y) => (bottom: rule),
  inset: (x, y) => (y: 3pt, right: 0pt, left: if x == 0 { 0pt } else { 7pt }),
  table.header(..("Evidence", "Result", "Basis").map(label => said(label, "muted"))),
  ..rows.map(row => (
    typed(row.method), row.verdict.map(each => said(each.text, each.look)).join(), said(row.basis.text, row.basis.look),
  )).flatten(),
)))

#let shown(of) = if of.type == "heading" {
  heading(level: of.level, of.text)
} else if of.type == "text" {
  block(width: 100%, said(of.text, of.look))
} else if of.type == "rows" {
  grid(
    columns: (if of.rows.any(row => row.first().len() > 21) { 60mm } else { 35mm }, 1fr),
    column-gutter: 3mm, row-gutter: 7pt,
    ..of.rows.map(((label, words)) => {
      let long = words.len() > 900 or words.split("\n").len() > 12
      (text(fill: grey, typed(label)), typed(words)).map(grid.cell.with(breakable: long))
    }).flatten(),
  )
} else if of.type == "values" {
  let value((label, words)) = grid(columns: (1fr, auto), column-gutter: 3mm, typed(label), typed(words))
  set block(breakable: of.rows.len() > 12)
  text(8.5pt, grid(
    columns: (1fr, 1fr), column-gutter: 7mm, inset: (y: 3.5pt),
    ..of.rows.map(row => grid.cell(stroke: (bottom: rule), breakable: false, value(row))),
  ))
} else if of.type == "table" {
  set text(8.5pt)
  set block(breakable: of.rows.len() > 8)
  table(
    columns: (1fr, ..of.header.slice(1).map(_ => auto)), stroke: (x, y) => (bottom: rule),
    align: (x, y) => if x == 0 { left } else { right },
    inset: (x, y) => (y: 3.5pt, right: 0pt, left: if x == 0 { 0pt } else { 12pt }),
    table.header(..of.header.map(label => said(label, "muted"))), ..of.rows.flatten().map(typed),
  )
} else if of.type == "answer" {
  grid(
    columns: (35mm, 1fr), column-gutter: 3mm, pad(top: 1.2pt, text(fill: grey, typed(of.label))),
    {
      text(10.5pt, said(of.headline, "strong"))
      if of.evidence != () { evidence-table(of.evidence) }
      for each in of.details { said(each.text, each.look) }
    },
  )
} else if of.type == "panel" {
  let (edge, fill) = (software: (blue, "#eef4fa"), reader: (ink, "#f5f5f2"), warning: (amber, "#fdf3e4")).at(of.look)
  block(width: 100%, fill: rgb(fill), stroke: (left: 2pt + edge), inset: (x: 3mm, y: 2.6mm), {
    block(sticky: true, text(8pt, fill: edge, weight: "bold", of.title))
    of.blocks.map(shown).join()
  })
} else {
  if of.keys != () { block(sticky: true, legend(of.keys)) }
  block(above: if of.keys == () { 1.5em } else { 0.8em }, grid(
    columns: (1fr,) * of.columns, column-gutter: if of.columns > 3 { 2mm } else { 7mm }, row-gutter: 3.5mm,
    ..of.figures.map(each => grid.cell(breakable: false, pictured(each))),
  ))
}

#let masthead = {
  block(width: 100%, inset: (bottom: 5pt), stroke: (bottom: 1pt + ink), below: 0pt, grid(
    columns: (1fr, 58mm), column-gutter: 5mm,
    align(top + left, {
      text(if doc.name.clusters().len() > 80 { 9pt } else { 13pt }, said(doc.name, "strong"))
      par(doc.identifiers.map(box).join(h(1.2em)))
    }),
    align(top + right, { text(11pt, fill: blue, said(doc.stamp, "strong")); said(doc.origin, "plain") }),
  ))
  if doc.warning != "" {
    block(width: 100%, fill: rgb("#fdf3e4"), inset: 3.5pt, above: 0pt, align(center, text(8pt, said(doc.warning, "warning"))))
  }
}

#let (paper, paper-width) = (a4: ("a4", 210mm), letter: ("us-letter", 8.5in)).at(doc.paper)
#context {
  let tall = measure(masthead, width: paper-width - 2 * side).height
  set page(
    paper: paper, margin: (x: side, top: tall + 17mm, bottom: 18mm), header-ascent: 4.5mm, header: masthead,
    footer: context text(7.5pt, fill: grey, grid(
      columns: (1fr, auto), doc.footer, [Page #here().page() of #counter(page).final().first()],
    )),
  )
  doc.blocks.map(shown).join()
}
