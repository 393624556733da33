package bench

import (
	"cmp"
	"io"
	"os"
	"os/exec"

	"github.com/repnode/repnode/bench/internal/bots"
)

// Launcher starts [ServeBots] somewhere, and returns the pipes to it. Closing them waits for it to end.
type Launcher func() (io.ReadWriteCloser, error)

// ServeBots runs the clients of one benchmark, until the other end of the pipes is closed or dies.
func ServeBots(in io.Reader, out io.Writer) error { return bots.Serve(in, out) }

// Subprocess launches this program again, with arguments that make it call ServeBots on its standard
// input and output.
func Subprocess(args ...string) Launcher {
	return func() (io.ReadWriteCloser, error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		child := exec.Command(self, args...)
		child.Stderr = os.Stderr
		in, inErr := child.StdinPipe()
		out, outErr := child.StdoutPipe()
		if err := cmp.Or(inErr, outErr); err != nil {
			return nil, err
		}
		return pipes{out, in, child.Wait}, child.Start()
	}
}

type pipes struct {
	io.Reader
	io.WriteCloser
	wait func() error
}

func (p pipes) Close() error { return cmp.Or(p.WriteCloser.Close(), p.wait()) }
