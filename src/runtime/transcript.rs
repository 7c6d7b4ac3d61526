//! Transcripts: everything goes to disk, and a bounded part of it to the screen.

use super::Ui;
use crate::agent::ToolStatus;
use crate::messages::{Channel, Piece};
use crate::problem::Problem;
use crate::sys::files::MIB;
use crate::workflow::journal::RunFolder;
use crate::{t, text};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

const VERSION_LINE: &str = "{\"version\":1}\n";
/// How much of one prompt, diff or tool output the screen gets.
const SHOWN_LIMIT: usize = 32 * 1024;
/// How much of a stored transcript is loaded, from its end.
const LOADED_LIMIT: u64 = 4 * MIB as u64;

pub struct Recorder {
    ui: Ui,
    channel: Channel,
    path: PathBuf,
    file: Option<File>,
    broken: bool,
    /// A tool was called since the user last spoke.
    pub acted: bool,
}

impl Recorder {
    pub fn new(ui: &Ui, channel: Channel, path: PathBuf) -> Self {
        Self {
            ui: ui.clone(),
            channel,
            path,
            file: None,
            broken: false,
            acted: false,
        }
    }

    pub async fn record(&mut self, piece: Piece) {
        self.acted =
            matches!(piece, Piece::Tool(_)) || (self.acted && !matches!(piece, Piece::User(_)));
        match &piece {
            // A gate's output is stored as it is, so that people and agents can open it.
            Piece::Output(output) => self.store("", output),
            // Each update of a running call repeats all its output so far.
            Piece::Tool(call) if call.status == ToolStatus::Running && !call.output.is_empty() => {}
            piece => self.store(
                VERSION_LINE,
                &(serde_json::to_string(piece).unwrap_or_default() + "\n"),
            ),
        }
        self.ui.say(self.channel, abridge(piece, &self.path)).await;
    }

    fn store(&mut self, header: &str, text: &str) {
        let mut write = || {
            if self.file.is_none() {
                let file = self
                    .file
                    .insert(File::options().create(true).append(true).open(&self.path)?);
                // A chat goes on in its old file, whose last line a crash may have torn.
                file.write_all(
                    if file.metadata()?.len() == 0 {
                        header
                    } else {
                        "\n"
                    }
                    .as_bytes(),
                )?;
            }
            self.file
                .iter_mut()
                .try_for_each(|file| file.write_all(text.as_bytes()))
        };
        // The work itself matters more than its record, so it goes on.
        if let Err(error) = write()
            && !std::mem::replace(&mut self.broken, true)
        {
            self.ui.error(Problem::io("write", &self.path, &error));
        }
    }
}

fn abridge(piece: Piece, whole: &Path) -> Piece {
    let rest = || t!("transcript.cut", path = whole.display());
    let head = |text: String| {
        if text.len() > SHOWN_LIMIT {
            format!("{}\n{}", text::head(&text, SHOWN_LIMIT), rest())
        } else {
            text
        }
    };
    match piece {
        Piece::Prompt(prompt) => Piece::Prompt(head(prompt)),
        Piece::Tool(mut call) => {
            if call.output.len() > SHOWN_LIMIT {
                call.output = format!("{}\n{}", rest(), text::tail(&call.output, SHOWN_LIMIT));
            }
            (call.diff, call.arguments) = (call.diff.map(head), None);
            Piece::Tool(call)
        }
        piece => piece,
    }
}

/// The stored transcript of a turn, or the output of a gate.
pub fn load(run: &RunFolder, activity: usize) -> Vec<Piece> {
    let turn = run.activity_file(activity, "jsonl");
    load_file(&if turn.exists() {
        turn
    } else {
        run.activity_file(activity, "log")
    })
}

pub fn first_piece(path: &Path) -> Option<Piece> {
    let start = std::io::BufReader::new(File::open(path).ok()?.take(LOADED_LIMIT));
    std::io::BufRead::lines(start)
        .map_while(|line| line.ok())
        .find_map(|line| serde_json::from_str(&line).ok())
}

pub fn load_file(path: &Path) -> Vec<Piece> {
    let is_turn = path
        .extension()
        .is_some_and(|extension| extension == "jsonl");
    let mut bytes = Vec::new();
    let skipped = File::open(path).and_then(|mut file| {
        let skipped = file.seek(SeekFrom::Start(
            file.metadata()?.len().saturating_sub(LOADED_LIMIT),
        ))?;
        file.read_to_end(&mut bytes).map(|_| skipped)
    });
    let mut pieces: Vec<Piece> = match skipped {
        Err(_) => return Vec::new(),
        Ok(0) => Vec::new(),
        Ok(_) => vec![Piece::Notice(t!("transcript.cut", path = path.display()))],
    };
    let text = String::from_utf8_lossy(&bytes);
    if is_turn {
        pieces.extend(
            text.lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .map(|piece| abridge(piece, path)),
        );
    } else {
        pieces.push(Piece::Output(text.into_owned()));
    }
    pieces.push(Piece::End);
    pieces
}
