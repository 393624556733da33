package node

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/repnode/repnode/internal/secure"
)

// ErrSpentFile is wrapped by New's error if it cannot use Config.SpentFile.
var ErrSpentFile = errors.New("cannot keep spent tokens in")

const (
	spentHeader = "repnode spent tokens 1\n"
	// spentSlack is how many bytes the file can grow past twice its last rewrite.
	spentSlack = 32 << 10
)

// spentFile keeps a gate's spent tokens past the end of the process. Each is appended, and now and then the
// file is replaced by those that have not expired. The handshake's goroutine owns it.
type spentFile struct {
	path string
	gate *secure.Gate
	log  *slog.Logger
	lock *flock.Flock
	room int // bytes, until the next rewrite
}

// openSpentFile has the gate refuse the tokens in a file, which it makes if there is none.
func openSpentFile(path string, gate *secure.Gate, log *slog.Logger) (*spentFile, error) {
	s := &spentFile{path: path, gate: gate, log: log, lock: flock.New(path + ".lock")}
	if locked, err := s.lock.TryLock(); !locked {
		return nil, cmp.Or(err, errors.New("another node is using it"))
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *spentFile) load() error {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	records, ours := bytes.CutPrefix(data, []byte(spentHeader))
	if !ours && len(data) > 0 {
		return errors.New("it is some other kind of file")
	}
	s.gate.Inherit(secure.ParseSpent(time.Now(), records))
	return s.rewrite()
}

func (s *spentFile) rewrite() error {
	data := secure.AppendSpent([]byte(spentHeader), s.gate.Spent())
	next, err := os.OpenFile(s.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if err = errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	if err = os.Rename(next.Name(), s.path); err == nil {
		s.room = len(data) + spentSlack
	}
	return err
}

func (s *spentFile) append(records []byte) error {
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(records)
	return errors.Join(err, file.Close())
}

// add records a token that the gate has spent. A full disk must not shut players out, so it only logs a failure.
func (s *spentFile) add(token SpentTokens) {
	record := secure.AppendSpent(nil, token)
	if s.room -= len(record); s.room > 0 && s.append(record) == nil {
		return
	}
	s.room = 0 // nothing may follow half a record
	if err := s.rewrite(); err != nil {
		s.log.Error("a used token could not be recorded, and would work again after a restart", "error", err)
	}
}

// close frees the file for another node. s may be nil.
func (s *spentFile) close() error {
	if s == nil {
		return nil
	}
	return s.lock.Close()
}
