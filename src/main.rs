fn main() -> std::process::ExitCode {
    steadygate::main()
}
