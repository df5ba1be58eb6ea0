//! The ratios as bars, on a logarithmic scale.

use std::fmt::Write;

use crate::Spread;

const STYLE: &str =
    "text { font: 13px system-ui, sans-serif; fill: #17171f } .title { font-weight: 600 }
    rect { fill: #a9aab8 } .ours { fill: #4f46e5 } .paper { fill: #fff } line { stroke: #e0e0e8 }";

const WIDTH: u32 = 760;
const ROW: u32 = 22;

fn across(ratio: f64) -> f64 {
    120.0 + 160.0 * (ratio / 0.5).max(1.0).log10()
}

pub fn draw(panels: &[(&str, Vec<(&str, Spread)>)]) -> String {
    let (mut bars, mut y) = (String::new(), 56);
    for (load, ratios) in panels {
        y += ROW;
        writeln!(bars, r#"<text class="title" x="16" y="{y}">{load}</text>"#).unwrap();
        for (name, Spread { median, .. }) in ratios {
            y += ROW;
            let (class, end, places) = (
                if *name == "steadygate" { "ours" } else { "" },
                across(*median),
                usize::from(*median < 10.0),
            );
            write!(bars, r#"<text x="110" y="{y}" text-anchor="end">{name}</text>"#).unwrap();
            write!(
                bars,
                r#"<rect class="{class}" x="120" y="{}" width="{:.0}" height="14" rx="2"/>"#,
                y - 12,
                end - 120.0
            )
            .unwrap();
            writeln!(bars, r#"<text x="{:.0}" y="{y}">{median:.places$}×</text>"#, end + 6.0)
                .unwrap();
        }
        y += 8;
    }
    let grid = [1.0, 10.0, 100.0, 1000.0].map(|ratio| {
        let x = across(ratio);
        format!(r#"<line x1="{x:.0}" x2="{x:.0}" y1="60" y2="{y}"/><text x="{x:.0}" y="54" text-anchor="middle">{ratio}×</text>"#)
    });
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"><style>{STYLE}</style>
<rect class="paper" width="100%" height="100%"/>
<text class="title" x="16" y="26">CPU for a call, as a multiple of nginx's (logarithmic; shorter is better)</text>
{}
{bars}</svg>
"#,
        grid.join("\n"),
        height = y + 12,
    )
}
