//! The `spill` command.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
