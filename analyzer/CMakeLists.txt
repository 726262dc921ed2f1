# In the order that data flows: a module uses only those before it.
foreach(module base model store spool import steps analysis export stats summary compare history ranks render cli)
  add_subdirectory(${module})
endforeach()
