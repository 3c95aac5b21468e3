//! The layout of a failure's report.

use std::fmt;

/// A headline, and then sections with a blank line between them. Empty sections are left out.
///
/// ```
/// let report = wakeproof_explore::Report::new("Deadlock", "all threads are blocked.")
///     .table("Threads", [["main", "joins worker"], ["worker", "waits"]])
///     .quote("Output", "")
///     .paragraph("To replay it, ...");
/// assert_eq!(
///     report.to_string(),
///     "Deadlock: all threads are blocked.\n\n\
///      Threads:\n  main    joins worker\n  worker  waits\n\n\
///      To replay it, ..."
/// );
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Report {
    sections: Vec<String>,
}

impl Report {
    /// Starts with the kind of failure, and what happened.
    pub fn new(kind: impl fmt::Display, summary: impl fmt::Display) -> Self {
        Report {
            sections: vec![format!("{kind}: {summary}")],
        }
    }

    /// Adds rows whose columns line up.
    pub fn table<R>(self, title: &str, rows: impl IntoIterator<Item = R>) -> Self
    where
        R: IntoIterator<Item: Into<String>>,
    {
        let cells = |row: R| row.into_iter().map(Into::into).collect();
        let rows: Vec<Vec<String>> = rows.into_iter().map(cells).collect();
        let width = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| cell.chars().count()).max()
        };
        let widths: Vec<_> = (0..).map_while(width).collect();
        let line = |row: &Vec<String>| {
            let cells = (row.iter().zip(&widths)).map(|(cell, &width)| format!("{cell:width$}  "));
            cells.collect::<String>() + "\n"
        };
        self.quote(title, &rows.iter().map(line).collect::<String>())
    }

    /// Adds text under a title, indented.
    pub fn quote(self, title: &str, text: &str) -> Self {
        let text = text.trim_matches('\n');
        if text.trim().is_empty() {
            return self;
        }
        let mut section = format!("{title}:");
        for line in text.lines() {
            section = section + "\n" + format!("  {line}").trim_end();
        }
        self.paragraph(section)
    }

    /// Adds text as it is.
    pub fn paragraph(mut self, text: impl Into<String>) -> Self {
        let text = text.into();
        if !text.is_empty() {
            self.sections.push(text);
        }
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sections.join("\n\n"))
    }
}

/// A number with commas between its thousands.
///
/// ```
/// assert_eq!(wakeproof_explore::grouped(1_234_567), "1,234,567");
/// ```
#[must_use]
pub fn grouped(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// A number and its noun, which takes an `s` unless the number is 1.
///
/// ```
/// use wakeproof_explore::counted;
///
/// assert_eq!([counted(1, "run"), counted(1000, "run")], ["1 run", "1,000 runs"]);
/// ```
#[must_use]
pub fn counted(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}
