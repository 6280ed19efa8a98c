module github.com/sluice/sluice/interop

go 1.26.0

replace github.com/sluice/sluice => ../
