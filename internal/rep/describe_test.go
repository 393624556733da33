package rep_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/schema"
)

func describe[T any]() error {
	_, err := rep.Describe(reflect.TypeFor[T]())
	return err
}

// field describes a class whose one member is T. The class's name spells out T and its tags, so it
// is left out of the error.
func field[T any]() error {
	type Class struct{ In T }
	return errors.Unwrap(describe[Class]())
}

func TestFieldsAreNamedAfterTheirPlace(t *testing.T) {
	type Base struct{ Health uint8 }
	type Gun struct{ Ammo uint8 }
	type Class struct {
		Base
		Guns    [2]Gun `rep:"owner"`
		Old     bool   `rep:"name=New"`
		Skipped func() `rep:"-"`
		_       chan int
	}
	var got []string
	for _, f := range newCell[Class](t).Layout.Fields {
		got = append(got, f.Name+" "+f.When.String())
	}
	require.Equal(t, []string{"Health everyone", "Guns[0].Ammo owner", "Guns[1].Ammo owner", "New everyone"}, got)
}

func TestUnsupportedTypeIsRefusedByName(t *testing.T) {
	for name, err := range map[string]error{
		"*int": field[*int](), "func()": field[func()](), "chan int": field[chan int](), "interface {}": field[any](),
		"complex128": field[complex128](), "uintptr": field[uintptr](), "time.Time": field[time.Time](),
		"*string": field[[]*string](), "error": field[map[int]error](),
	} {
		require.ErrorContains(t, err, "field In")
		require.ErrorContains(t, err, "type "+name+" cannot be replicated")
	}
	require.ErrorContains(t, field[map[float32]int](), "key must be")
	require.ErrorContains(t, describe[int](), "not a named struct")
	require.ErrorContains(t, describe[struct{ A int }](), "not a named struct")
}

func TestLimitsOfAClassAreNamed(t *testing.T) {
	type tree struct{ Left, Right []tree }
	require.ErrorContains(t, describe[tree](), "nest more than the limit")
	require.NoError(t, field[[rep.MaxFields]bool]())
	require.ErrorContains(t, field[[rep.MaxFields + 1]bool](), "limit of 4096 fields")
}

func TestWrongTagIsRefusedWithItsFieldAndCause(t *testing.T) {
	// A class must be a named type, so each tag is on a member of its own type.
	for _, c := range []struct {
		err error
		why string
	}{
		{field[struct {
			F int `rep:"onwer"`
		}](), `unknown tag option "onwer"`},
		{field[struct {
			F int `rep:"min=1,min=2"`
		}](), "min is given twice"},
		{field[struct {
			F int `rep:"owner=1"`
		}](), "takes no value"},
		{field[struct {
			F int `rep:"owner,others"`
		}](), "cannot both apply"},
		{field[struct {
			F int `rep:"name="`
		}](), "name needs a value"},
		{field[struct {
			F int `rep:"max=many"`
		}](), "needs a number"},
		{field[struct {
			F int `rep:"max=NaN"`
		}](), "needs a number"},
		{field[struct {
			F int `rep:"max=1.5"`
		}](), "not a value of type int"},
		{field[struct {
			F uint8 `rep:"max=256"`
		}](), "not a value of type uint8"},
		{field[struct {
			F int `rep:"min=2,max=1"`
		}](), "rising range"},
		{field[struct {
			F int64 `rep:"max=1e12"`
		}](), "32 bits"},
		{field[struct {
			F int `rep:"step=2"`
		}](), "step does not apply to an integer"},
		{field[struct {
			F bool `rep:"token"`
		}](), "token does not apply"},
		{field[struct {
			F string `rep:"max=9"`
		}](), "max does not apply to a string"},
		{field[struct {
			F float32 `rep:"max=9"`
		}](), "neither step nor angle"},
		{field[struct {
			F float32 `rep:"step=0"`
		}](), "step=0"},
		{field[struct {
			F float32 `rep:"step=-1"`
		}](), "step=-1"},
		{field[struct {
			F float32 `rep:"step=0.001,max=1e9"`
		}](), "32 bits"},
		{field[struct {
			F float32 `rep:"angle,bits=25"`
		}](), "bits=25"},
		{field[struct {
			F float32 `rep:"angle,bits=2.5"`
		}](), "bits=2.5"},
		{field[struct {
			F float32 `rep:"angle,step=1"`
		}](), "step does not apply to an angle"},
		{field[struct {
			F float32 `rep:"position"`
		}](), "2 or 3 floats"},
		{field[struct {
			F [4]float32 `rep:"position"`
		}](), "4 parts"},
		{field[struct {
			F schema.Vec2 `rep:"angle"`
		}](), "one float"},
		{field[struct {
			F schema.Quat `rep:"bits=1"`
		}](), "bits=1"},
		{field[struct{ F Nibble }](), "needs its size"},
		{field[struct {
			F Nibble `rep:"bits=65"`
		}](), "bits=65"},
		{field[struct {
			E, F schema.Vec3 `rep:"position"`
		}](), "is the position already"},
		{field[struct {
			E, F int `rep:"name=F"`
		}](), "two fields have this name"},
		{field[struct {
			F []struct {
				A int `rep:"owner"`
			}
		}](), "inside a collection"},
		{field[struct {
			F struct {
				A int `rep:"others"`
			} `rep:"owner"`
		}](), "cannot both apply"},
		{field[struct {
			F struct {
				A int
				_ int `rep:"owner"`
			}
		}](), "not exported"},
	} {
		require.ErrorContains(t, c.err, "field In.F", c.why)
		require.ErrorContains(t, c.err, c.why)
	}
}
