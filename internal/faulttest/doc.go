// Package faulttest holds no code. Its test kills the real binary while clients retry their requests,
// and then checks that each request key had one effect.
package faulttest
