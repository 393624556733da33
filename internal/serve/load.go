package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/repnode/repnode/node/agones"
)

// goName is how package node's errors begin. Here the key is named instead.
var goName = regexp.MustCompile(`^\w+`)

const configFlag = "config"

func flagOf(key string) string { return strings.NewReplacer(".", "-", "_", "-").Replace(key) }

func variableOf(key string) string {
	return "REPNODE_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// AddFlags adds --config, and a flag for each key.
func AddFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.String(configFlag, "", "TOML `file` of settings")
	for _, s := range defaults().settings() {
		if _, isBool := s.value.(*bool); isBool {
			flags.Bool(flagOf(s.key), false, s.help)
		} else {
			flags.Var(&flagText{kind: kindOf(s.value).name}, flagOf(s.key), s.help)
		}
	}
}

// flagText leaves a flag to be read as an environment variable is.
type flagText struct{ kind, text string }

func (f *flagText) String() string { return f.text }
func (f *flagText) Type() string   { return f.kind }

// Set adds to a list, and replaces any other value.
func (f *flagText) Set(text string) error {
	if f.kind == kindOf(new([]string)).name && f.text != "" {
		text = f.text + "," + text
	}
	f.text = text
	return nil
}

// Load returns the defaults, overridden by the config file, then by the environment, then by the flags of
// AddFlags. An empty variable counts as none.
func Load(flags *pflag.FlagSet, getenv func(string) string) (*Config, error) {
	c := defaults()
	c.agonesPort = getenv(agones.PortVariable)
	if file := cmp.Or(flags.Lookup(configFlag).Value.String(), getenv(variableOf(configFlag))); file != "" {
		if err := c.readFile(file); err != nil {
			return nil, err
		}
	}
	for _, s := range c.settings() {
		if text := getenv(variableOf(s.key)); text != "" {
			if err := c.set(s, variableOf(s.key), parse(s.value, text, "")); err != nil {
				return nil, err
			}
		}
		if flag := flags.Lookup(flagOf(s.key)); flag.Changed {
			if err := c.set(s, "--"+flag.Name, parse(s.value, flag.Value.String(), "")); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// set notes where a value came from, and judges it. Err is that of reading it.
func (c *Config) set(s setting, source string, err error) error {
	c.sources[s.key] = source
	return c.blame(s.key, cmp.Or(err, c.checkGiven(s), c.checkRanges()))
}

func (c *Config) given(key string) bool { return c.sources[key] != "" }

// blame puts a key, and where its value came from, in front of an error.
func (c *Config) blame(key string, err error) error {
	switch {
	case err == nil:
		return nil
	case c.given(key):
		return fmt.Errorf("%s: %s: %w", c.sources[key], key, err)
	default:
		return fmt.Errorf("%s: %w", key, err)
	}
}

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
