package serve

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// kind is what a setting's type is called in the help, and what it must be.
type kind struct{ name, wanted string }

func kindOf(value any) kind {
	switch value.(type) {
	case *bool:
		return kind{"bool", "true or false"}
	case *int:
		return kind{"int", "a whole number"}
	case *float32:
		return kind{"number", "a number"}
	case *time.Duration:
		return kind{"duration", `a time with its unit, such as "10s"`}
	case *fs.FileMode:
		return kind{"mode", `permissions in octal, such as "0660"`}
	case *[]string:
		return kind{"list", "a list of strings"}
	case *[]int:
		return kind{"cpus", `a string of CPU numbers, such as "2-4,7"`}
	case *slog.Level:
		return kind{"level", "debug, info, warn or error"}
	case *Path:
		return kind{"path", "a string"}
	default:
		return kind{"string", "a string"}
	}
}

// parse sets a value from its text. A relative path is taken from dir.
func parse(value any, text, dir string) (err error) {
	switch v := value.(type) {
	case *string:
		*v = text
	case *Path:
		if *v = Path(text); text != "" && dir != "" && !filepath.IsAbs(text) {
			*v = Path(filepath.Join(dir, text))
		}
	case *[]string:
		*v = strings.Fields(strings.ReplaceAll(text, ",", " "))
	case *[]int:
		*v, err = parseCPUs(text)
	case *slog.Level:
		err = v.UnmarshalText([]byte(text))
	case *bool:
		*v, err = strconv.ParseBool(text)
	case *int:
		*v, err = strconv.Atoi(text)
	case *time.Duration:
		*v, err = time.ParseDuration(text)
	case *float32:
		var x float64
		x, err = strconv.ParseFloat(text, 32)
		*v = float32(x)
	case *fs.FileMode:
		var mode uint64
		mode, err = strconv.ParseUint(text, 8, 32)
		*v = fs.FileMode(mode)
	default:
		return errors.New("its type cannot be read")
	}
	if err != nil {
		return fmt.Errorf("it is %.80q, and must be %s", text, kindOf(value).wanted)
	}
	return nil
}

// parseCPUs reads a list as taskset and systemd do.
func parseCPUs(text string) (cpus []int, err error) {
	for part := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || last < first || last-first >= mostCPUs-len(cpus) {
			return nil, strconv.ErrSyntax
		}
		for i := range last - first + 1 {
			cpus = append(cpus, first+i)
		}
	}
	return cpus, nil
}
