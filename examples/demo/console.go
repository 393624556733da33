package demo

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
)

const statusInterval = time.Second

// A terminal's escape sequences.
const (
	up, save, restore    = "\x1b[A", "\x1b7", "\x1b8"
	eraseRow, eraseBelow = "\x1b[K", "\x1b[J"
)

// console keeps a status line below all else that is written to it. Where there is no terminal to
// rewrite it on, each status is a line of its own. Any goroutine may use it.
type console struct {
	out   io.Writer
	width func() int // in columns; zero without a terminal

	mutex sync.Mutex
	shown string // the status that the cursor is at the end of
	above bool   // the row above the cursor's is a status
}

func newConsole(out io.Writer) *console {
	return &console{out: out, width: func() (columns int) {
		if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
			columns, _, _ = term.GetSize(int(file.Fd())) // an error means that it is no terminal
		}
		return max(columns, 0)
	}}
}

// Write writes whole lines, in place of the status.
func (c *console) Write(lines []byte) (int, error) {
	return len(lines), c.replace(string(lines), "")
}

// status has no error to return: output that fails is no reason to end a match.
func (c *console) status(line string) {
	if c.width() == 0 {
		_ = c.replace(line+"\n", "")
	} else {
		_ = c.replace("", line)
	}
}

// statusAboveInput is status for a program that is typed to: it leaves the cursor's row alone. Lines that
// are written go below it, and the next status below them.
func (c *console) statusAboveInput(line string) {
	width := c.width()
	if width == 0 {
		c.status(line)
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	format := "\r%.*s" + eraseRow + "\n"
	if c.above {
		format = save + up + "\r%.*s" + eraseRow + restore
	}
	fmt.Fprintf(c.out, format, width-1, line)
	c.above = true
}

func (c *console) replace(lines, status string) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if width := c.width(); c.shown != "" && width > 0 {
		wraps := (utf8.RuneCountInString(c.shown) - 1) / width
		lines = "\r" + strings.Repeat(up, wraps) + eraseBelow + lines
	}
	c.shown, c.above = status, false
	_, err := io.WriteString(c.out, lines+status)
	return err
}
