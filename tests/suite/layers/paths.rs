//! Finds the paths in a run of tokens. Tokens are all that a macro's body and arguments have, so
//! code outside macros is read in the same way.

pub struct Token {
    pub text: String,
    pub line: usize,
}

/// One place where code names something.
pub struct Mention {
    pub path: Vec<String>,
    pub line: usize,
    pub kind: Kind,
}

pub enum Kind {
    /// A leaf of a `use` tree. The name that it brings in is `*` for a glob.
    Use {
        name: String,
        is_public: bool,
    },
    MacroCall,
    Inline,
}

pub fn mentions(tokens: &[Token]) -> Vec<Mention> {
    let mut scanner = Scanner {
        tokens,
        position: 0,
        found: Vec::new(),
    };
    while scanner.position < tokens.len() {
        if scanner.peek(0) == "use" {
            let is_public = scanner.follows_visibility();
            scanner.position += 1;
            scanner.use_tree(Vec::new(), is_public);
        } else if is_name(scanner.peek(0)) {
            scanner.inline_path();
        } else {
            scanner.position += 1;
        }
    }
    scanner.found
}

fn is_name(text: &str) -> bool {
    let is_word = text.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_word && text.starts_with(|c: char| !c.is_numeric())
}

struct Scanner<'a> {
    tokens: &'a [Token],
    position: usize,
    found: Vec<Mention>,
}

impl<'a> Scanner<'a> {
    /// Empty beyond either end.
    fn peek(&self, offset: isize) -> &'a str {
        let index = self.position.checked_add_signed(offset);
        let token = index.and_then(|index| self.tokens.get(index));
        token.map_or("", |token| &token.text)
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_next = self.peek(0) == text;
        if is_next {
            self.position += 1;
        }
        is_next
    }

    /// After `pub`, or after `pub(…)`.
    fn follows_visibility(&self) -> bool {
        matches!(self.peek(-1), "pub" | ")")
    }

    /// Reads `a::b::c`, and leaves a `::` that no name follows.
    fn segments(&mut self) -> Vec<String> {
        let mut path = vec![self.peek(0).to_owned()];
        self.position += 1;
        while self.peek(0) == "::" && is_name(self.peek(1)) {
            path.push(self.peek(1).to_owned());
            self.position += 2;
        }
        path
    }

    fn use_tree(&mut self, mut path: Vec<String>, is_public: bool) {
        self.accept("::");
        if is_name(self.peek(0)) {
            path.extend(self.segments());
            self.accept("::");
        }
        if self.accept("{") {
            while !matches!(self.peek(0), "}" | "") {
                self.use_tree(path.clone(), is_public);
                if !self.accept(",") {
                    break;
                }
            }
            self.accept("}");
            return;
        }
        if path.len() > 1 {
            path.pop_if(|last| last == "self");
        }
        let Some(last) = path.last() else {
            return;
        };
        let line = self.tokens[self.position - 1].line;
        let name = if self.accept("*") {
            "*".to_owned()
        } else if self.accept("as") {
            self.segments().concat()
        } else {
            last.clone()
        };
        let kind = Kind::Use { name, is_public };
        self.found.push(Mention { path, line, kind });
    }

    fn inline_path(&mut self) {
        let line = self.tokens[self.position].line;
        let is_member = self.peek(-1) == "." || (self.peek(-1) == "::" && self.peek(-2) == ">");
        let path = self.segments();
        let is_macro_call = self.peek(0) == "!" && matches!(self.peek(1), "(" | "[" | "{");
        // Any other lone name in lower case is taken for a variable or a field.
        let is_item = path.len() > 1
            || path[0].starts_with(char::is_uppercase)
            || matches!(self.peek(0), "(" | "::");
        if is_member || !(is_macro_call || is_item) {
            return;
        }
        let kind = if is_macro_call {
            Kind::MacroCall
        } else {
            Kind::Inline
        };
        self.found.push(Mention { path, line, kind });
    }
}
