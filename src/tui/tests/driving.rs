//! Making an app, giving it keys and events, and drawing it.

use super::*;

pub fn places() -> Places {
    Places {
        root: "/nonexistent".into(),
        user: None,
        home: None,
        data: None,
    }
}

pub fn app() -> App {
    app_with_commands().0
}

pub fn app_with_commands() -> (App, UnboundedReceiver<Command>) {
    let (sender, commands) = mpsc::unbounded_channel();
    let theme = Theme::load(&Assets::new(&places()), "claude-code").unwrap();
    let place = Place {
        folder: "~/projects/app".into(),
        branch: Some("main".into()),
        is_demo: false,
    };
    let mut app = App::new(
        Look::new(&theme, Highlighter::new().0),
        place,
        TerminalSettings::default(),
        sender,
    );
    app.cx.now = 1000;
    let offer = |(name, description): (&str, &str)| Offer {
        name: format!("dev-{name}"),
        description: description.into(),
        wizard: Some(name.into()),
    };
    let offers = [("feat", "Build a feature"), ("fix", "Fix a bug")]
        .map(offer)
        .into();
    app.deliver(
        None,
        Event::Library(Box::new(Library {
            offers,
            ..Library::default()
        })),
    );
    (app, commands)
}

pub fn press(app: &mut App, keys: impl IntoIterator<Item = KeyCode>) {
    for key in keys {
        app.input(event::Event::Key(key.into()));
    }
}

pub fn control(app: &mut App, key: char, then: &str) {
    app.input(event::Event::Key(event::KeyEvent::new(
        KeyCode::Char(key),
        event::KeyModifiers::CONTROL,
    )));
    press(app, then.chars().map(KeyCode::Char));
}

pub fn draw(app: &mut App, columns: u16, rows: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
    app.settle();
    terminal.draw(|frame| app.draw(frame)).unwrap();
    // The test backend cannot print a screen with no columns.
    if columns == 0 {
        String::new()
    } else {
        terminal.backend().to_string()
    }
}

pub fn feed(app: &mut App, run: &mut Run, seconds: u64, input: Input) {
    app.cx.now += seconds * 1000;
    let entry = engine::advance(run, input, app.cx.now);
    app.deliver(Some(run.id()), Event::RunMoved(entry));
}

pub fn with(mut app: App, change: impl FnOnce(&mut App)) -> App {
    change(&mut app);
    app
}

pub fn type_text(app: &mut App, text: &str) {
    press(app, text.chars().map(KeyCode::Char));
}

pub fn submit(app: &mut App, text: &str) {
    type_text(app, text);
    press(app, [KeyCode::Enter]);
}

pub fn asking(mut app: App, form: Form) -> App {
    app.deliver(None, Event::Ask { id: 1, form });
    app
}
