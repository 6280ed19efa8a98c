package cluster

import (
	"fmt"
	"log/slog"
)

// raftLogger keeps Raft's running commentary for the debug level.
type raftLogger struct{ *slog.Logger }

func (raftLogger) Debug(...any)                       {}
func (raftLogger) Debugf(string, ...any)              {}
func (l raftLogger) Info(v ...any)                    { l.Logger.Debug("raft", "note", fmt.Sprint(v...)) }
func (l raftLogger) Infof(format string, v ...any)    { l.Info(fmt.Sprintf(format, v...)) }
func (l raftLogger) Warning(v ...any)                 { l.Warn("raft", "note", fmt.Sprint(v...)) }
func (l raftLogger) Warningf(format string, v ...any) { l.Warning(fmt.Sprintf(format, v...)) }
func (l raftLogger) Error(v ...any)                   { l.Logger.Error("raft", "note", fmt.Sprint(v...)) }
func (l raftLogger) Errorf(format string, v ...any)   { l.Error(fmt.Sprintf(format, v...)) }
func (l raftLogger) Fatal(v ...any)                   { l.Panic(v...) }
func (l raftLogger) Fatalf(format string, v ...any)   { l.Panicf(format, v...) }
func (raftLogger) Panic(v ...any)                     { panic(fmt.Sprint(v...)) }
func (l raftLogger) Panicf(format string, v ...any)   { l.Panic(fmt.Sprintf(format, v...)) }
