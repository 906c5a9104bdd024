fn main() -> std::process::ExitCode {
    spilld::main(std::env::args_os())
}
