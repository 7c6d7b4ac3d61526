//! For terminals with fewer colours, or no Unicode.

use crate::base::strings::locale;
use crate::config::theme::Colour;
use ratatui::buffer::Buffer;
use ratatui::style::Color;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Depth {
    None,
    Indexed,
    Full,
}

impl Depth {
    pub fn of_terminal() -> Self {
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            return Depth::None;
        }
        match std::env::var("COLORTERM").as_deref() {
            Ok("truecolor" | "24bit") => Depth::Full,
            _ => Depth::Indexed,
        }
    }

    pub fn colour(self, colour: Colour) -> Color {
        match (self, colour) {
            (Depth::None, _) | (_, Colour::Default) => Color::Reset,
            (_, Colour::Index(index)) => Color::Indexed(index),
            (Depth::Indexed, Colour::Rgb(red, green, blue)) => {
                Color::Indexed(nearest([red, green, blue]))
            }
            (Depth::Full, Colour::Rgb(red, green, blue)) => Color::Rgb(red, green, blue),
        }
    }
}

/// From xterm's cube, or its greys for a colour that is nearly grey: a dark green must stay green.
fn nearest(channels: [u8; 3]) -> u8 {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let low = channels.into_iter().min().unwrap_or(0);
    let high = channels.into_iter().max().unwrap_or(0);
    let is_pale_tint = low > 200 && high - low >= 16;
    if !is_pale_tint && (high - low < (high / 2).min(40) || high - low < 8) {
        return if low > 246 {
            231
        } else {
            232 + (low.midpoint(high).saturating_sub(3) / 10).min(23)
        };
    }
    let level = |channel: u8| {
        (0..6)
            .min_by_key(|at| LEVELS[usize::from(*at)].abs_diff(channel))
            .unwrap_or(0)
    };
    let [red, green, blue] = channels.map(|channel| level(channel).max(u8::from(channel == high)));
    16 + 36 * red + 6 * green + blue
}

/// With no locale at all, as in a container, the terminal nearly always has Unicode.
pub fn locale_lacks_unicode() -> bool {
    locale("LC_CTYPE").is_some_and(|name| !name.to_lowercase().replace('-', "").contains("utf8"))
}

pub fn to_ascii(screen: &mut Buffer) {
    const PLAIN: [(&str, char); 14] = [
        ("─−–", '-'),
        ("│┃▏⠋⠦⠼", '|'),
        ("╭╮╰╯├└┼✓", '+'),
        ("›→▸▹▌↪", '>'),
        ("←", '<'),
        ("↑", '^'),
        ("↓▾", 'v'),
        ("·…", '.'),
        ("•●⠙⠹⠸⠴⠧⠇⠏", '*'),
        ("○", 'o'),
        ("✗", 'x'),
        ("■█", '#'),
        ("‖▓▞", '='),
        ("⋮▒░", ':'),
    ];
    for cell in screen
        .content
        .iter_mut()
        .filter(|cell| !cell.symbol().is_ascii())
    {
        if let Some((_, plain)) = PLAIN
            .iter()
            .find(|(symbols, _)| symbols.contains(cell.symbol()))
        {
            cell.set_char(*plain);
        }
    }
}

#[test]
fn a_colour_keeps_its_hue_in_256_colours() {
    let colours = [
        [255, 0, 0],
        [0, 135, 215],
        [20, 44, 20],
        [48, 48, 52],
        [42, 42, 62],
        [255, 255, 255],
        [223, 243, 226],
    ];
    assert_eq!(colours.map(nearest), [196, 32, 22, 236, 236, 231, 194]);
}
