//! Plays `devdeck demo` in a pseudo-terminal and prints one of its screens as SVG, for the README:
//! `cargo build && cargo run --example picture > docs/demo.svg`.

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::num::NonZero;
use vt100::{Cell, Color, Screen};

const PAGES: &str =
    "Grill me|question 1/2|question 2/2|2 of 2 answered|This fails before|This is the plan";
const ROWS: u16 = 34;
const COLUMNS: u16 = 120;
/// Of a cell, in pixels.
const WIDTH: u16 = 8;
const HEIGHT: u16 = 16;

fn colour(colour: Color) -> Option<String> {
    if let Color::Rgb(red, green, blue) = colour {
        Some(format!("#{red:02x}{green:02x}{blue:02x}"))
    } else {
        None
    }
}

fn draw(screen: &Screen) -> String {
    let mut svg = String::new();
    let look = |cell: &Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold());
    for row in 0..ROWS {
        let cells: Vec<_> = (0..COLUMNS)
            .filter_map(|column| Some((column, screen.cell(row, column)?)))
            .collect();
        for run in cells.chunk_by(|(_, a), (_, b)| look(a) == look(b)) {
            let (ink, paper, is_bold) = look(run[0].1);
            let top = row * HEIGHT;
            if let Some(paper) = colour(paper) {
                let left = run[0].0 * WIDTH;
                let width = run.len() * usize::from(WIDTH);
                svg += &format!(
                    "<rect x='{left}' y='{top}' width='{width}' height='{HEIGHT}' fill='{paper}'/>"
                );
            }
            // Each character has its own place, so that the columns hold in any font.
            let shown = run
                .iter()
                .filter(|(_, cell)| !cell.contents().trim().is_empty());
            let places: Vec<_> = shown
                .clone()
                .map(|(column, _)| (column * WIDTH).to_string())
                .collect();
            let text = shown
                .map(|(_, cell)| cell.contents())
                .collect::<String>()
                .replace('&', "&amp;")
                .replace('<', "&lt;");
            if !text.is_empty() {
                let ink = colour(ink).unwrap_or("#ddd".into());
                let weight = if is_bold { " font-weight='bold'" } else { "" };
                svg += &format!(
                    "<text x='{}' y='{}' fill='{ink}'{weight}>{text}</text>",
                    places.join(" "),
                    top + 12
                );
            }
        }
        svg.push('\n');
    }
    svg
}

fn main() {
    let home = tempfile::tempdir().unwrap();
    let terminal = native_pty_system()
        .openpty(PtySize {
            rows: ROWS,
            cols: COLUMNS,
            ..PtySize::default()
        })
        .unwrap();
    let mut demo = CommandBuilder::new(
        std::env::current_exe()
            .unwrap()
            .parent()
            .unwrap()
            .with_file_name("devdeck"),
    );
    demo.arg("demo");
    demo.env_clear();
    demo.cwd(home.path());
    let home = home.path().to_str().unwrap();
    let variables = [
        ("HOME", home),
        ("TMPDIR", home),
        ("PATH", "/usr/bin:/bin"),
        ("LANG", "C.UTF-8"),
        ("COLORTERM", "truecolor"),
    ];
    for (name, value) in &variables {
        demo.env(name, value);
    }
    let mut demo = terminal.slave.spawn_command(demo).unwrap();
    drop(terminal.slave);
    let mut output = terminal.master.try_clone_reader().unwrap();
    let mut keyboard = terminal.master.take_writer().unwrap();
    let mut parser = vt100::Parser::new(
        NonZero::new(ROWS).unwrap(),
        NonZero::new(COLUMNS).unwrap(),
        0,
    );
    let (sender, written) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 65536];
        while let Ok(length @ 1..) = output.read(&mut buffer) {
            let _ = sender.send(buffer[..length].to_vec());
        }
    });
    let mut press = |key: &str, wanted: &[&str]| {
        keyboard.write_all(key.as_bytes()).unwrap();
        loop {
            let bytes = written.recv_timeout(std::time::Duration::from_secs(20));
            let bytes = bytes
                .unwrap_or_else(|_| panic!("no {wanted:?} in:\n{}", parser.screen().contents()));
            parser.process(&bytes);
            if bytes.ends_with(b"\x1b[?2026l")
                && wanted
                    .iter()
                    .all(|text| parser.screen().contents().contains(text))
            {
                return parser.screen().clone();
            }
        }
    };
    press("", &["› /dev-fix"]);
    for page in PAGES.split('|') {
        press("\r", &[page]);
    }
    let screen = press("\r", &["Digits are lost", "Enter accept"]);
    demo.kill().and_then(|()| demo.wait()).unwrap();

    let width = COLUMNS * WIDTH + 16;
    let height = ROWS * HEIGHT + 16;
    println!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-8 -8 {width} {height}' font-family='monospace' font-size='13.4'>"
    );
    println!(
        "<rect x='-8' y='-8' width='{width}' height='{height}' rx='6' fill='#16161a'/>\n{}</svg>",
        draw(&screen)
    );
}
