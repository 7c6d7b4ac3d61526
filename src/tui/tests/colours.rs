//! Every built-in theme can be read: each of its colours, and each cell of each screen.

use super::*;
use crate::config::assets::Kind;
use crate::config::theme::Background;
use crate::tui::render::contrast::{READABLE, Rgb, background_of, ratio, rgb_of};
use crate::tui::render::fallback::Depth;
use ratatui::style::Color;

/// Black and two common greys; white and a cream.
const DARK: &[Rgb] = &[[0, 0, 0], [0x1e, 0x1e, 0x1e], [0x28, 0x2c, 0x34]];
const LIGHT: &[Rgb] = &[[255, 255, 255], [0xfd, 0xf6, 0xe3]];
const THEMES: [(&str, &[Rgb]); 5] = [
    ("auto", DARK),
    ("auto", LIGHT),
    ("claude-code", DARK),
    ("harbour", DARK),
    ("paper", LIGHT),
];
/// These draw lines, and no text.
const LINES: [&str; 3] = ["borderMuted", "mdCodeBlockBorder", "mdHr"];

fn dress(look: &mut Look, name: &str, background: Background, depth: Depth) {
    look.set_theme(&Theme::load(&Assets::default(), name).unwrap());
    look.set_background(background);
    look.set_depth(depth);
}

#[test]
fn every_text_colour_stands_out_from_the_terminal_and_from_each_shade() {
    let assets = Assets::default();
    assert!(
        assets
            .names(Kind::Theme)
            .iter()
            .all(|name| THEMES.iter().any(|(known, _)| known == name))
    );
    let file = assets.load(Kind::Theme, "paper").unwrap().text;
    let file: serde_json::Value = serde_json::from_str(&file).unwrap();
    let keys = file["colors"].as_object().unwrap().keys();
    let (shades, texts): (Vec<_>, Vec<_>) = keys
        .filter(|key| !LINES.contains(&key.as_str()))
        .partition(|key| key.ends_with("Bg"));
    let mut look = app().cx.look;
    let mut faint = Vec::new();
    for (name, terminals) in THEMES {
        for depth in [Depth::Full, Depth::Indexed] {
            dress(&mut look, name, background_of(terminals[0]), depth);
            let colour = |key: &str| rgb_of(look.fg(key).fg.unwrap());
            let mut grounds = terminals.to_vec();
            // With 256 colours a shade is too coarse for that, and the text on it is adjusted.
            if depth == Depth::Full {
                grounds.extend(shades.iter().map(|key| colour(key).unwrap()));
            }
            for key in &texts {
                for ground in &grounds {
                    if colour(key).is_some_and(|text| ratio(text, *ground) < READABLE) {
                        faint.push(format!("{name} {depth:?} {key} on {ground:?}"));
                    }
                }
            }
        }
    }
    assert_eq!(faint, Vec::<String>::new());
}

#[test]
fn every_letter_of_every_screen_stands_out_from_what_is_under_it() {
    let mut on_shades = 0;
    for (screen, mut app) in screens() {
        for (name, terminals) in THEMES {
            for depth in [Depth::Full, Depth::Indexed] {
                dress(&mut app.cx.look, name, background_of(terminals[0]), depth);
                let mut terminal = Terminal::new(TestBackend::new(120, 30)).unwrap();
                app.settle();
                let frame = terminal.draw(|frame| app.draw(frame)).unwrap();
                let cells = frame.buffer.content.iter();
                for cell in cells.filter(|cell| cell.symbol().chars().any(char::is_alphanumeric)) {
                    if (cell.fg, cell.bg) == (Color::Reset, Color::Reset) {
                        continue;
                    }
                    // On a shade, the terminal's own colour could be any.
                    let text =
                        rgb_of(cell.fg).unwrap_or_else(|| panic!("{screen} {name}: {cell:?}"));
                    let shade = rgb_of(cell.bg);
                    on_shades += usize::from(shade.is_some());
                    for ground in terminals {
                        let ratio = ratio(text, shade.unwrap_or(*ground));
                        assert!(ratio >= READABLE, "{screen} {name}: {ratio} for {cell:?}");
                    }
                }
            }
        }
    }
    assert!(on_shades > 1000);
}
