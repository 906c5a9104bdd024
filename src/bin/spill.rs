fn main() -> std::process::ExitCode {
    spill_cli::main()
}
