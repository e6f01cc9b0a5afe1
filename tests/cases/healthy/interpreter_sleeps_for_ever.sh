# A placeholder that sleeps in a loop and polls nothing. The words that perl tests are its own.
# run: sh {src}
# verdict: healthy
# leads: none
exec perl -e '$| = 1; print "ready\n"; sleep 1 while 1'
