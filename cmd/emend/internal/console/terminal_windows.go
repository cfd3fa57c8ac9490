package console

import (
	"io"
	"os"

	"golang.org/x/sys/windows"
)

const terminalDevice = "CONIN$"

// obeysEscapes asks the console to, since it does not by default.
func obeysEscapes(f *os.File) bool {
	var mode uint32
	handle := windows.Handle(f.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil && windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

func dropInput(keyboard *os.File, _ io.Reader) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(keyboard.Fd()))
}
