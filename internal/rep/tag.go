package rep

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/repnode/repnode/schema"
)

// tag is the options of one rep tag, with those that it inherits from the fields around it.
type tag struct {
	name    string
	when    schema.Condition
	options map[string]float64 // a flag's value is 0
}

var (
	flagOptions   = []string{"position", "angle", "degrees", "token"}
	numberOptions = []string{"step", "min", "max", "bits", "snap"}
)

// parseTag reads a tag inside a field whose own tag is outer.
func parseTag(text string, outer tag) (tag, error) {
	t := tag{when: outer.when, options: map[string]float64{}}
	for option := range strings.SplitSeq(text, ",") {
		key, value, hasValue := strings.Cut(option, "=")
		if err := t.set(strings.TrimSpace(key), strings.TrimSpace(value), hasValue); err != nil {
			return t, err
		}
	}
	if len(t.options) == 0 {
		t.options = outer.options
	}
	return t, nil
}

func (t *tag) set(key, value string, hasValue bool) error {
	var when schema.Condition
	isCondition := when.UnmarshalText([]byte(key)) == nil
	isFlag := slices.Contains(flagOptions, key)
	_, repeated := t.options[key]
	switch {
	case key == "" && !hasValue:
	case repeated:
		return fmt.Errorf("tag option %s is given twice", key)
	case (isCondition || isFlag) && hasValue:
		return fmt.Errorf("tag option %s takes no value", key)
	case isCondition && t.when != schema.Everyone && t.when != when:
		return fmt.Errorf("conditions %s and %s cannot both apply", t.when, when)
	case isCondition:
		t.when = when
	case isFlag:
		t.options[key] = 0
	case key == "name":
		if t.name = value; value == "" {
			return errors.New("tag option name needs a value, as in name=Health")
		} else if !utf8.ValidString(value) { // JSON would change it, and no client would find the field
			return errors.New("tag option name must be UTF-8")
		}
	case slices.Contains(numberOptions, key):
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("tag option %s needs a number, not %q", key, value)
		}
		t.options[key] = n
	default:
		known := slices.Concat(flagOptions, numberOptions, []string{"name"})
		for c := schema.Owner; c <= schema.Switch; c++ {
			known = append(known, c.String())
		}
		return fmt.Errorf("unknown tag option %q: the options are %s", key, strings.Join(known, ", "))
	}
	return nil
}

func (t tag) has(key string) bool {
	_, ok := t.options[key]
	return ok
}

func (t tag) number(key string, otherwise float64) float64 {
	if t.has(key) {
		return t.options[key]
	}
	return otherwise
}

// bits returns the bits option. Layout.arrange checks its range.
func (t tag) bits(otherwise float64) (uint8, error) {
	n := t.number("bits", otherwise)
	if n != float64(uint8(min(max(n, 0), math.MaxUint8))) {
		return 0, fmt.Errorf("bits=%v is not a number of bits", n)
	}
	return uint8(n), nil
}

// allow refuses any option but the given ones, since it would silently do nothing.
func (t tag) allow(what string, keys ...string) error {
	for _, key := range slices.Sorted(maps.Keys(t.options)) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("tag option %s does not apply to %s", key, what)
		}
	}
	return nil
}
