package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// ListenUnix listens on a Unix socket with these permissions. It takes the place of a socket file that
// nothing listens on, and of no other file. The key may be empty.
func ListenUnix(path string, mode fs.FileMode, key string, log *slog.Logger) (_ *Listener, err error) {
	switch most := len(syscall.RawSockaddrUnix{}.Path) - 1; {
	case len(path) > most:
		return nil, fmt.Errorf("%s has %d bytes, and a socket's path can have %d", path, len(path), most)
	case strings.HasPrefix(path, "@"):
		return nil, fmt.Errorf("%s would be an abstract socket, which has no permissions", path)
	}
	// Without the lock, two nodes could both find a socket stale, and the second remove the first's.
	lock := flock.New(path + ".lock")
	if locked, err := lock.TryLock(); err != nil || !locked {
		return nil, cmp.Or(err, fmt.Errorf("another node is listening on %s", path))
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, lock.Unlock())
		}
	}()
	if err := removeStale(path); err != nil {
		return nil, err
	}
	socket, err := (&net.ListenConfig{Control: startPrivate}).Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return newListener(socket, lock, key, log), nil
}

func removeStale(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists, and is not a socket", path)
	}
	switch probe, err := net.DialTimeout("unix", path, time.Second); {
	case err == nil:
		return errors.Join(fmt.Errorf("another program is listening on %s", path), probe.Close())
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	default:
		return fmt.Errorf("%s may be in use: %w", path, err)
	}
}
