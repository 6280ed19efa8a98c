package differential

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/interop/wire"
)

// These tests check the comparison itself, with Redis on both sides.

func TestControlRedisAgreesWithItself(t *testing.T) {
	reference, subject := redis(t), redis(t)
	compareRandomScripts(t, max(1, *seeds/4), func(uint64) comparison {
		return comparison{reference: reference, subject: subject}
	})
	compareWrittenScripts(t, reference, subject)
}

func TestControlDifferenceIsFoundAndShrunk(t *testing.T) {
	// With its usual nodes Redis trims less under "~" than the reference does.
	c := comparison{reference: redis(t), subject: redis(t, "--stream-node-max-bytes", "4096"), protocol: 2}
	var d *divergence
	for seed := uint64(0); d == nil; seed++ {
		if seed == 50 {
			t.Fatal("the difference went unnoticed")
		}
		var err error
		d, err = c.run(t.Context(), generate(seed, 600, nil))
		check(t, err)
	}
	d = c.shrink(t.Context(), d, time.Minute)
	if len(d.script) > 10 || !strings.Contains(d.script.String(), " ~ ") {
		t.Errorf("want a short script that trims, got\n%s", d.script)
	}
}

func TestControlScriptsReachSuccessAndFailure(t *testing.T) {
	type outcomes struct{ failed, hadEffect int }
	seen := map[string]outcomes{}
	c := comparison{reference: redis(t), subject: redis(t), protocol: 2}
	c.observe = func(s step, reply wire.Value) {
		o := seen[s.args[0]]
		switch {
		case reply.Kind == wire.Error:
			o.failed++
		case substantial(reply):
			o.hadEffect++
		}
		seen[s.args[0]] = o
	}
	for seed := range uint64(60) {
		_, err := c.run(t.Context(), generate(seed, 600, nil))
		check(t, err)
	}
	for name := range strings.FieldsSeq("XADD XLEN XRANGE XREVRANGE XREAD XREADGROUP XGROUP XACK XNACK XPENDING " +
		"XCLAIM XAUTOCLAIM XDEL XDELEX XACKDEL XTRIM XSETID XCFGSET XINFO EXEC WATCH SELECT RENAME EXPIRE " +
		"LPUSH RPUSH LPUSHX RPUSHX LPOP RPOP LLEN LRANGE LINDEX LSET LINSERT LREM LTRIM LPOS LMOVE RPOPLPUSH LMPOP " +
		"BLPOP BRPOP BLMOVE BRPOPLPUSH BLMPOP " +
		"SET SETNX SETEX PSETEX GET GETDEL DIGEST INCR DECR INCRBY DECRBY INCRBYFLOAT") {
		t.Logf("%s: %+v", name, seen[name])
		if o := seen[name]; o.failed == 0 || o.hadEffect < 5 {
			t.Errorf("%s is hardly tested: %+v", name, o)
		}
	}
}

// substantial reports whether a reply holds more than zeros, nulls and empty lists.
func substantial(v wire.Value) bool {
	for _, item := range v.Items {
		if substantial(item) {
			return true
		}
	}
	return v.Int() > 0 || v.Kind == wire.Bulk && v.Text != "0-0" || v.Kind == wire.Status && v.Text == "OK"
}

func TestControlPrintedScriptsParseBack(t *testing.T) {
	printed := generate(1, 3000, nil).String()
	parsed, err := parseScripts(titleTag + "title\n" + printed)
	check(t, err)
	if got := parsed[0].script.String(); got != printed {
		t.Errorf("got\n%s\nwant\n%s", got, printed)
	}
}
