// Package faulttest holds no code. Its tests run the real binary while its database, its disk, its
// clients and its own processes fail, and check that calls fail clearly and nothing accepted is lost.
package faulttest
